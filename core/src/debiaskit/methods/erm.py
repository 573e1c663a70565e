"""Plain training: cross-entropy on shuffled batches."""

from debiaskit.methods import Method, Network, Objective, Trainer


class ERM(Method):
    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(Objective(model))
