"""GGD with gradient supervision (Han et al., Algorithm 1)."""

from debiaskit._ensemble import GreedyEnsemble
from debiaskit.methods import Method, Network, Trainer
from debiaskit.methods._greedy import GreedyObjective


class GradientSupervision(Method):
    uses_bias_models = True

    def train(self, model: Network, trainer: Trainer) -> None:
        ensemble = GreedyEnsemble(trainer.new_bias_models(), "gs", model.link)
        trainer.fit(GreedyObjective(model, ensemble))
