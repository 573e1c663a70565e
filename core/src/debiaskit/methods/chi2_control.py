"""The χ²-model's control: plain cross-entropy on the very same batches."""

from debiaskit.methods import Network, Objective, Trainer
from debiaskit.methods._bags import OnBags


class ChiSquareControl(OnBags):
    def train(self, model: Network, trainer: Trainer) -> None:
        trainer.fit(Objective(model), self.sampler(self.mine(trainer).pools))
