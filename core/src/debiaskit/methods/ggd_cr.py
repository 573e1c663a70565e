"""GGD with curriculum regularisation (Han et al., Algorithm 2)."""

from dataclasses import dataclass
from typing import Literal

from debiaskit._checks import check_range
from debiaskit._ensemble import GreedyEnsemble
from debiaskit._schedule import curriculum
from debiaskit.methods import Clock, Method, Network, Trainer
from debiaskit.methods._greedy import GreedyObjective


@dataclass(frozen=True, kw_only=True)
class CurriculumRegularisation(Method):
    uses_bias_models = True

    schedule: Literal["sine", "constant"] = "sine"
    """How λ moves: along sin(πt/2T), or not at all."""
    strength: float = 1.0
    """The constant λ, or the cap on the sine."""
    strength_start: float = 0.0
    """The sine's height at t = 0."""
    strength_by: Literal["epoch", "step"] = "epoch"
    """What t counts."""
    strength_from: Literal[0, 1] = 1
    """The first t. From 1, training ends at λ = 1."""
    bias_strength: float | None = None
    """λ for a bias model that follows another. None: the same λ. 0: it fits the plain labels."""

    def check(self) -> None:
        check_range(self, "strength", "strength_start", "bias_strength", low=0, high=1)

    def strength_at(self, clock: Clock) -> float:
        if self.schedule == "constant":
            return self.strength
        by_epoch = self.strength_by == "epoch"
        now, total = (clock.epoch, clock.epochs) if by_epoch else (clock.step, clock.steps)
        now += self.strength_from
        return curriculum(now, total, start=self.strength_start, cap=self.strength)

    def train(self, model: Network, trainer: Trainer) -> None:
        ensemble = GreedyEnsemble(trainer.new_bias_models(), "cr", model.link)
        trainer.fit(GreedyObjective(model, ensemble, self.strength_at, self.bias_strength))
