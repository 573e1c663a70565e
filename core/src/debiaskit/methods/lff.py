"""Learning from Failure (Nam et al.): weight the samples that a biased twin finds harder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit._checks import check_range
from debiaskit._precision import full_precision
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer, whole_batch

__all__ = ["RelativeDifficulty", "generalised_cross_entropy", "lff_loss"]


@full_precision
def generalised_cross_entropy(logits: Tensor, targets: Tensor, q: float = 0.7) -> Tensor:
    """The mean of 1 − p_y^q, which favours the easy samples.

    This has the gradient of the authors' code: q times that of their Eq. 2.
    """
    return -(-q * F.cross_entropy(logits, targets, reduction="none")).expm1().mean()


@full_precision
def lff_loss(
    logits: Tensor,
    bias_logits: Tensor,
    targets: Tensor,
    weights: Tensor,
    q: float = 0.7,
    *,
    bias_targets: Tensor | None = None,
    bias_weight: float = 1.0,
) -> Tensor:
    """mean(W·CE(f, y)) + λ·GCE(b, y). DFA sets λ, and other targets for b."""
    weighted = weights.detach() * F.cross_entropy(logits, targets, reduction="none")
    bias_targets = targets if bias_targets is None else bias_targets
    return weighted.mean() + bias_weight * generalised_cross_entropy(bias_logits, bias_targets, q)


class RelativeDifficulty(nn.Module):
    """W = e_b / (e_b + e_f), from moving averages of each sample's two cross-entropies.

    Each average is first divided by the highest of its class.
    """

    targets: Tensor
    averages: Tensor

    def __init__(self, targets: Tensor, memory: float = 0.7) -> None:
        super().__init__()
        self.memory, self.num_classes = memory, int(targets.max()) + 1
        self.register_buffer("targets", targets, persistent=False)
        self.register_buffer("averages", torch.full((2, len(targets)), -1.0))  # −1: not yet seen

    @torch.no_grad()
    def forward(self, logits: Tensor, bias_logits: Tensor, indices: Tensor) -> Tensor:
        """Take in the outputs for these training samples, and return their weights."""
        targets = self.targets[indices]
        outputs = (logits.float(), bias_logits.float())
        losses = torch.stack([F.cross_entropy(z, targets, reduction="none") for z in outputs])
        before = self.averages[:, indices]
        after = torch.where(before < 0, losses, losses.lerp(before, self.memory))
        self.averages[:, indices] = after
        highest = after.new_full((2, self.num_classes), 1e-12)
        highest.scatter_reduce_(1, self.targets.expand(2, -1), self.averages, "amax")
        base, bias = after / highest[:, targets]
        return bias / (bias + base + 1e-8)


@dataclass(frozen=True, kw_only=True)
class LearningFromFailure(Method):
    gce_q: float = 0.7
    """q, how strongly the twin favours easy samples."""
    loss_memory: float = 0.7
    """The old value's share in each sample's moving average of the loss."""

    def check(self) -> None:
        check_range(self, "gce_q", low=0, high=1, above=True)
        check_range(self, "loss_memory", low=0, high=1)

    def train(self, model: Network, trainer: Trainer) -> None:
        difficulty = RelativeDifficulty(trainer.targets, self.loss_memory)
        trainer.fit(_Twins(model, trainer.new_model(), difficulty, self.gce_q))


class _Twins(Objective):
    def __init__(
        self, model: Network, twin: Network, difficulty: RelativeDifficulty, q: float
    ) -> None:
        super().__init__(model)
        self.twin, self.difficulty, self.q = twin, difficulty, q

    def forward(self, batch: Batch, clock: Clock) -> Step:
        own, twins = self.model(batch.inputs), self.twin(batch.inputs)
        logits, bias_logits, targets, indices = whole_batch(
            own, twins, batch.targets, batch.indices
        )
        weights = self.difficulty(logits, bias_logits, indices)
        return Step(lff_loss(logits, bias_logits, targets, weights, self.q), own)
