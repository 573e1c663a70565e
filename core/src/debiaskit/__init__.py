"""Train models that don't lean on shortcuts in their data.

General Greedy De-bias is exported here, the χ²-model from `debiaskit.chi2`, and each baseline
from its file in `debiaskit.methods`. All of them need torch alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from debiaskit._schedule import curriculum

__all__ = [
    "BiasTable",
    "GreedyEnsemble",
    "cross_entropy",
    "curriculum",
    "ggd_loss",
    "pseudo_labels",
]

if TYPE_CHECKING:
    from debiaskit._ensemble import BiasTable, GreedyEnsemble
    from debiaskit._losses import cross_entropy, ggd_loss, pseudo_labels
else:
    # Loaded on first use: importing torch takes seconds, which a command's --help must not pay.
    _HOMES = {
        "BiasTable": "_ensemble",
        "GreedyEnsemble": "_ensemble",
        "cross_entropy": "_losses",
        "ggd_loss": "_losses",
        "pseudo_labels": "_losses",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'debiaskit' has no attribute {name!r}")
        return getattr(import_module(f"debiaskit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
