"""Accuracy: overall, and for the parts of the test set that the bias tells apart."""

from collections.abc import Sequence

import numpy as np

from debiaskit_cifar_lt._data.images import Labels
from debiaskit_cifar_lt._data.long_tail import shot_groups
from debiaskit_cifar_lt._data.splits import Splits


def accuracies(predicted: Labels, splits: Splits, classes: Sequence[str]) -> dict[str, float]:
    """In percent. A part without test images is left out."""
    labels, corruptions = splits.test.labels, splits.test.corruptions
    parts = {"accuracy": np.ones(len(labels), bool)}
    if corruptions is None:
        groups = shot_groups(np.bincount(splits.train.labels, minlength=len(classes)).tolist())
        parts |= {name: np.isin(labels, members) for name, members in groups.items()}
    else:
        parts |= {"aligned": corruptions == labels, "conflicting": corruptions != labels}
    parts |= {f"class.{name}": labels == label for label, name in enumerate(classes)}
    correct = predicted == labels
    return {name: round(100 * float(correct[p].mean()), 4) for name, p in parts.items() if p.any()}
