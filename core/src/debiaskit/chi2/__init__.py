"""The χ²-model (Zhang et al.), for any encoder and any training loop.

Stage 1 records `Dynamics` during plain training and ranks the samples with one of `MINERS`.
Stage 2 draws bags from `Pools`, minimises `crossed_loss` and predicts with `Prototypes`.
"""

from debiaskit.chi2._dynamics import Dynamics
from debiaskit.chi2._miners import MINERS, chi_score, peer_loss
from debiaskit.chi2._pools import Pools
from debiaskit.chi2._prototypes import Prototypes, crossed_loss
from debiaskit.chi2._quality import ranking_quality

__all__ = [
    "MINERS",
    "Dynamics",
    "Pools",
    "Prototypes",
    "chi_score",
    "crossed_loss",
    "peer_loss",
    "ranking_quality",
]
