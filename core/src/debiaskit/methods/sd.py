"""Spectral decoupling (Pezeshki et al.): a penalty on the logits instead of the weights."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional as F

from debiaskit._checks import check_range
from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer

__all__ = ["spectral_decoupling_loss"]


@full_precision
def spectral_decoupling_loss(logits: Tensor, targets: Tensor, decay: float, aim: float) -> Tensor:
    """CE(f, y) + (λ/2)·(f_y − γ)², on the true class's logit alone, as Shrestha et al. have it."""
    excess = logits.gather(1, targets[:, None]) - aim
    return F.cross_entropy(logits, targets) + decay / 2 * excess.square().mean()


@dataclass(frozen=True, kw_only=True)
class SpectralDecoupling(Method):
    logit_decay: float = 1e-3
    """λ, the weight of the penalty."""
    logit_aim: float = 1e-3
    """γ, what it pulls the logit towards."""

    def check(self) -> None:
        check_range(self, "logit_decay", "logit_aim", low=0)

    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(_Decoupled(model, self))


class _Decoupled(Objective):
    def __init__(self, model: Network, method: SpectralDecoupling) -> None:
        super().__init__(model)
        self.penalty = method.logit_decay, method.logit_aim

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.model(batch.inputs)
        return Step(spectral_decoupling_loss(logits, batch.targets, *self.penalty), logits)
