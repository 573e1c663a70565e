"""Group DRO (Sagawa et al.): weight moves towards the groups with the highest loss."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from debiaskit._checks import check_range
from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer, whole_batch
from debiaskit.methods._sampling import class_and_bias_groups, evenly_among

__all__ = ["group_dro_loss"]


@full_precision
def group_dro_loss(
    logits: Tensor, targets: Tensor, groups: Tensor, log_weights: Tensor, step_size: float = 0.01
) -> tuple[Tensor, Tensor]:
    """Σ q_g·L_g, after q_g ← q_g·exp(η·L_g) and renormalising; and the new log q.

    L_g is the mean cross-entropy of group g in the batch, or 0 if it is absent.
    """
    losses = F.cross_entropy(logits, targets, reduction="none")
    zeros = losses.new_zeros(len(log_weights))
    sizes = zeros.index_add(0, groups, torch.ones_like(losses)).clamp(min=1)
    by_group = zeros.index_add(0, groups, losses) / sizes
    updated = (log_weights + step_size * by_group.detach()).log_softmax(0)
    return updated.exp() @ by_group, updated


@dataclass(frozen=True, kw_only=True)
class GroupDRO(Method):
    uses_bias_labels = True

    group_step: float = 0.01
    """η, how fast the groups' weights move."""

    def check(self) -> None:
        check_range(self, "group_step", low=0)

    def train(self, model: Network, trainer: Trainer) -> None:
        groups = class_and_bias_groups(trainer)
        trainer.fit(_Robust(model, groups, self.group_step), evenly_among(groups))


class _Robust(Objective):
    groups: Tensor
    log_weights: Tensor

    def __init__(self, model: Network, groups: Tensor, step_size: float) -> None:
        super().__init__(model)
        self.step_size = step_size
        self.register_buffer("groups", groups, persistent=False)
        self.register_buffer("log_weights", torch.zeros(int(groups.max()) + 1))

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.model(batch.inputs)
        whole = whole_batch(logits, batch.targets, self.groups[batch.indices])
        loss, self.log_weights = group_dro_loss(*whole, self.log_weights, self.step_size)
        return Step(loss, logits)
