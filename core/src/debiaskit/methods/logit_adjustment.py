"""Logit adjustment (Menon et al.): the class prior is added in training, and left out after."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from debiaskit._checks import check_range
from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer

__all__ = ["logit_adjusted_loss"]


@full_precision
def logit_adjusted_loss(logits: Tensor, targets: Tensor, prior: Tensor, tau: float = 1.0) -> Tensor:
    """CE(f + τ·log π, y), where π is each class's share or count in the training set."""
    return F.cross_entropy(logits + torch.xlogy(tau, prior), targets)


@dataclass(frozen=True, kw_only=True)
class LogitAdjustment(Method):
    adjustment: float = 1.0
    """τ, the weight of the log prior."""

    def check(self) -> None:
        check_range(self, "adjustment", low=0)

    def train(self, model: Network, trainer: Trainer) -> None:
        counts = torch.bincount(trainer.targets, minlength=trainer.num_classes)
        trainer.fit(_Adjusted(model, counts / counts.sum(), self.adjustment))


class _Adjusted(Objective):
    prior: Tensor

    def __init__(self, model: Network, prior: Tensor, tau: float) -> None:
        super().__init__(model)
        self.tau = tau
        self.register_buffer("prior", prior, persistent=False)

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.model(batch.inputs)
        return Step(logit_adjusted_loss(logits, batch.targets, self.prior, self.tau), logits)
