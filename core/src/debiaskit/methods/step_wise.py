"""The step-wise resampling of Zhang et al.: mined samples weigh ρ, the others 1 − ρ.

ρ is estimated as the share not mined, so each kind fills half of a batch.
"""

import torch

from debiaskit.methods import Network, Objective, Trainer
from debiaskit.methods._mining import Mining
from debiaskit.methods._sampling import evenly_among


class StepWise(Mining):
    def train(self, model: Network, trainer: Trainer) -> None:
        kinds = torch.zeros_like(trainer.targets)
        kinds[self.mine(trainer).pools.mined] = 1
        trainer.fit(Objective(model), evenly_among(kinds))
