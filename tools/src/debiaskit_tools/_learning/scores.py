"""A model's figures on the test images, by group; without group columns, by class."""

from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from debiaskit.harness.groups import Group, aligned_values, score_groups, summarise_groups
from debiaskit_tools._input.dataset import Dataset

FEW = 30
"""With fewer test images, a group's accuracy may be off by some 15 points or more."""


class Scores(NamedTuple):
    right: NDArray[np.bool_]
    groups: list[Group]
    metrics: dict[str, float]

    @property
    def worst(self) -> Group:
        return min(self.groups, key=lambda group: group.accuracy)


def score(dataset: Dataset, predicted: NDArray[np.int64], split: str = "test") -> Scores:
    labels, values, rows = dataset.labels.codes, dataset.combined.codes, dataset.part(split)
    right = predicted == labels[rows]
    classes = score_groups(right, labels[rows], np.zeros_like(rows))
    metrics = {
        "accuracy": 100 * float(right.mean()),
        "class_mean": fmean(group.accuracy for group in classes),
        "worst_class": min(group.accuracy for group in classes),
    }
    groups = score_groups(right, labels[rows], values[rows])
    if dataset.groups:
        train = dataset.part("train")
        aligned = aligned_values(labels[train], values[train], len(dataset.labels.names))
        metrics |= summarise_groups(groups, aligned)
    return Scores(right, groups, metrics)


def name_group(dataset: Dataset, group: Group) -> str:
    value = dataset.combined.names[group.value]
    return dataset.labels.names[group.label] + (f" ({value})" if value else "")


def describe_group(dataset: Dataset, group: Group) -> dict[str, Any]:
    train = dataset.part("train")
    same = dataset.labels.codes[train] == group.label
    return {
        "label": dataset.labels.names[group.label],
        "group": dataset.combined.names[group.value],
        "train": int((same & (dataset.combined.codes[train] == group.value)).sum()),
        "test": group.size,
        "accuracy": group.accuracy,
        "interval": list(group.interval),
    }


def explain_fixed(column: str) -> str:
    return (
        f"{column} fixes the label completely: in the training images, each of its values goes "
        "with one class only. No method can then tell the two apart, since it learns from the "
        "exceptions. Add images that break the pattern"
    )
