"""A model's figures on the test images."""

from statistics import fmean

import numpy as np
from torch import Tensor

from debiaskit.harness.groups import aligned_values, score_groups, summarise_groups
from debiaskit_celeba_nico._data.splits import Splits


def aligned_bias(splits: Splits) -> list[int]:
    """For each class, the bias value that goes with it in training."""
    train = splits.train
    assert train.biases is not None
    return aligned_values(train.labels.numpy(), train.biases.numpy(), len(splits.classes))


def metrics(predicted: Tensor, splits: Splits) -> dict[str, float]:
    """By group; where there are no bias labels, by class."""
    labels, biases = splits.test.labels.numpy(), splits.test.biases
    right = predicted.numpy() == labels
    groups = score_groups(
        right, labels, np.zeros_like(labels) if biases is None else biases.numpy()
    )
    figures = {"accuracy": 100 * float(right.mean())}
    if biases is None:
        by, names = "class", [splits.classes[group.label] for group in groups]
        accuracies = [group.accuracy for group in groups]
        figures |= {"class_mean": fmean(accuracies), "worst_class": min(accuracies)}
    else:
        by = "group"
        names = [f"{splits.classes[g.label]}, {splits.bias_values[g.value]}" for g in groups]
        figures |= summarise_groups(groups, aligned_bias(splits))
        if figures.keys() >= {"aligned", "conflicting"}:
            figures["aligned_conflicting_mean"] = (figures["aligned"] + figures["conflicting"]) / 2
    for name, group in zip(names, groups, strict=True):
        low, high = group.interval
        parts = {"": group.accuracy, "_size": group.size, "_low": low, "_high": high}
        figures |= {f"{by}{ending}.{name}": value for ending, value in parts.items()}
    return figures
