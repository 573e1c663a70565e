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
    ) -> None:
        super().__init__(model)
        self.ensemble, self.strength = ensemble, strength

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits, strength = self.model(batch.inputs), self.strength(clock)
        loss = self.ensemble(logits, batch.targets, *batch.bias_inputs, strength=strength)
        return Step(loss, logits)
