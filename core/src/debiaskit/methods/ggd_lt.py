"""GGD for long tails (ours): the curriculum discounts each class's surplus over the rarest."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from debiaskit._checks import check_range
from debiaskit._losses import ggd_loss
from debiaskit._precision import full_precision
from debiaskit._schedule import curriculum
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer

__all__ = ["class_bias", "long_tail_loss"]


def class_bias(
    counts: Tensor, form: Literal["surplus", "max"] = "surplus", sharpness: float = 1.0
) -> Tensor:
    """H, how much of each class's label its size explains. Empty classes get 0.

    "surplus" is 1 − (n_min/n)^s: at λ = 1 and s = 1, every class has the same total weight.
    "max" is (n/n_max)^s, the prior scaled so that its top is 1.

    >>> class_bias(torch.tensor([100, 20, 10]))
    tensor([0.9000, 0.5000, 0.0000])
    """
    if form == "max":
        return (counts / counts.max()) ** sharpness
    if form != "surplus":
        raise ValueError(f"form must be 'surplus' or 'max', got {form!r}")
    return (1 - (counts[counts > 0].min() / counts) ** sharpness).clamp(min=0)


@full_precision
def long_tail_loss(
    logits: Tensor, targets: Tensor, bias: Tensor, prior: Tensor, strength: float
) -> Tensor:
    """`ggd_loss` over the mean weight: (1 − λH_y)·CE(f, y) / Σ_c π_c·(1 − λH_c).

    Undivided, the loss would fade as λ grows, and with it SGD's steps against weight decay.
    """
    mean_weight = (prior * (1 - strength * bias)).sum()
    return ggd_loss(logits, targets, bias, strength) / mean_weight.clamp(min=1e-12)


@dataclass(frozen=True, kw_only=True)
class LongTail(Method):
    prior_form: Literal["surplus", "max"] = "surplus"
    """The bias H of a class of n samples: 1 − (n_min/n)^s, or (n/n_max)^s."""
    sharpness: float = 1.0
    """s."""
    strength: float = 1.0
    """The cap on λ, which follows sin(πt/2T) step by step."""

    def check(self) -> None:
        check_range(self, "sharpness", low=0, above=True)
        check_range(self, "strength", low=0, high=1)

    def train(self, model: Network, trainer: Trainer) -> None:
        counts = torch.bincount(trainer.targets, minlength=trainer.num_classes)
        trainer.fit(_Discounted(model, counts, self))


class _Discounted(Objective):
    bias: Tensor
    prior: Tensor

    def __init__(self, model: Network, counts: Tensor, settings: LongTail) -> None:
        super().__init__(model)
        self.cap = settings.strength
        bias = class_bias(counts, settings.prior_form, settings.sharpness)
        self.register_buffer("bias", bias, persistent=False)
        self.register_buffer("prior", counts / counts.sum(), persistent=False)

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.model(batch.inputs)
        strength = curriculum(clock.step + 1, clock.steps, cap=self.cap)
        return Step(long_tail_loss(logits, batch.targets, self.bias, self.prior, strength), logits)
