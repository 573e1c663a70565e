"""RUBi (Cadene et al.): the bias model masks the base model's logits during training."""

from torch import Tensor
from torch.nn import functional as F

from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer
from debiaskit.methods._bias_models import SummedBiasModels

__all__ = ["rubi_loss"]


@full_precision
def rubi_loss(logits: Tensor, bias_logits: Tensor, targets: Tensor) -> Tensor:
    """CE(f ⊙ σ(b), y) + CE(b, y). Both terms train the bias model."""
    masked = logits * bias_logits.sigmoid()
    return F.cross_entropy(masked, targets) + F.cross_entropy(bias_logits, targets)


class RUBi(Method):
    uses_bias_models = True

    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(_Masked(model, SummedBiasModels(trainer.new_bias_models())))


class _Masked(Objective):
    def __init__(self, model: Network, bias: SummedBiasModels) -> None:
        super().__init__(model)
        self.bias = bias

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.model(batch.inputs)
        return Step(rubi_loss(logits, self.bias(batch), batch.targets), logits)
