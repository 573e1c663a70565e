"""The `debiaskit` command, and `load`, which opens what `debiaskit fit` wrote."""

from typing import TYPE_CHECKING

__all__ = ["Classifier", "load"]

if TYPE_CHECKING:
    from debiaskit_tools._learning.classifier import Classifier, load
else:
    # Loaded on first use: importing torch takes seconds, which --help must not pay.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'debiaskit_tools' has no attribute {name!r}")
        from debiaskit_tools._learning import classifier

        return getattr(classifier, name)
