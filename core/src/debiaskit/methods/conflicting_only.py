"""The "0-1" resampling of Zhang et al.: train on the mined samples alone."""

import torch

from debiaskit.methods import Network, Objective, Trainer
from debiaskit.methods._mining import Mining
from debiaskit.methods._sampling import in_proportion


class ConflictingOnly(Mining):
    def train(self, model: Network, trainer: Trainer) -> None:
        weights = torch.zeros(len(trainer.targets))
        weights[self.mine(trainer).pools.mined] = 1
        trainer.fit(Objective(model), in_proportion(weights))
