"""The batches of the χ²-model's second stage, which its control shares."""

from dataclasses import dataclass

import torch

from debiaskit._checks import check_range
from debiaskit.chi2 import Pools
from debiaskit.methods import Sampler
from debiaskit.methods._mining import Mining


@dataclass(frozen=True, kw_only=True)
class OnBags(Mining):
    gamma: float = 0.8
    """γ, the share of mined samples in one bag; the other has 1 − γ."""
    bag_size: int = 5
    """The fewest samples of a class in a bag. If not all classes fit, a batch takes some."""

    def check(self) -> None:
        super().check()
        check_range(self, "gamma", low=0, high=1)
        check_range(self, "bag_size", low=1)

    def sampler(self, pools: Pools) -> Sampler:
        """The first half of a batch is B_γ, the second B_(1−γ)."""
        return lambda size, generator: torch.cat(
            pools.crossed_bags(size, self.gamma, generator, self.bag_size)
        )
