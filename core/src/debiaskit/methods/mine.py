"""Stage 1 of the χ²-model alone: compares all the miners, and saves the plainly trained model."""

from debiaskit.methods import Network, Trainer
from debiaskit.methods._mining import Mining


class CompareMiners(Mining):
    def train(self, model: Network, trainer: Trainer) -> None:
        self.record(trainer, model, with_peer=False)
        self.record(trainer, trainer.new_model(), with_peer=True)
