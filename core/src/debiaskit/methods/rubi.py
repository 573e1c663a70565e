"""RUBi (Cadene et al.): the bias model masks the base model's logits during training."""

from torch import Tensor

from debiaskit._losses import Link, as_soft_labels, cross_entropy
from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer
from debiaskit.methods._bias_models import SummedBiasModels

__all__ = ["rubi_loss"]


@full_precision
def rubi_loss(
    logits: Tensor,
    bias_logits: Tensor,
    targets: Tensor,
    *,
    mask_logits: Tensor | None = None,
    link: Link = "softmax",
) -> Tensor:
    """CE(f ⊙ σ(u), y) + CE(b, y). Both terms train the bias model.

    u is `mask_logits`, by default b. In VQA, b is a linear function of u.
    """
    masked = logits * (bias_logits if mask_logits is None else mask_logits).sigmoid()
    labels = as_soft_labels(targets, logits)
    return cross_entropy(masked, labels, link=link) + cross_entropy(bias_logits, labels, link=link)


class RUBi(Method):
    uses_bias_models = True

    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(_Masked(model, SummedBiasModels(trainer.new_bias_models())))


class _Masked(Objective):
    def __init__(self, model: Network, bias: SummedBiasModels) -> None:
        super().__init__(model)
        self.bias = bias

    def forward(self, batch: Batch, clock: Clock) -> Step:
        features, batch = batch.through(self.model)
        logits, (bias_logits, mask) = self.model.fc(features), self.bias.with_masks(batch)
        loss = rubi_loss(logits, bias_logits, batch.targets, mask_logits=mask, link=self.model.link)
        return Step(loss, logits)
