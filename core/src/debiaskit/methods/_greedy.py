"""The objective that GGD's two forms share."""

from collections.abc import Callable

from debiaskit._ensemble import GreedyEnsemble
from debiaskit.methods import Batch, Clock, Network, Objective, Step


class GreedyObjective(Objective):
    def __init__(
        self,
        model: Network,
        ensemble: GreedyEnsemble,
        strength: Callable[[Clock], float] = lambda clock: 1.0,
        bias_strength: float | None = None,
    ) -> None:
        super().__init__(model)
        self.ensemble, self.strength, self.bias_strength = ensemble, strength, bias_strength

    def forward(self, batch: Batch, clock: Clock) -> Step:
        features, batch = batch.through(self.model)
        logits = self.model.fc(features)
        strengths = {"strength": self.strength(clock), "bias_strength": self.bias_strength}
        return Step(self.ensemble(logits, batch.targets, *batch.bias_inputs, **strengths), logits)
