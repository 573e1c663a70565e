"""Cui et al.'s long tails: class c of C keeps ⌊n·μ^(c/(C−1))⌋ of its images."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np

from debiaskit.harness import UserError
from debiaskit_cifar_lt._data.images import Images, Labels


def class_sizes(largest: int, num_classes: int, imbalance: float) -> list[int]:
    # The margin keeps a whole number whole: in floating point, 100 · 0.29 is below 29.
    sizes = [
        math.floor(largest * imbalance ** (label / (num_classes - 1)) + 1e-9)
        for label in range(num_classes)
    ]
    if not sizes[-1]:
        smallest = Context(3, ROUND_CEILING).divide(1, largest)
        raise UserError(
            f"--imbalance {imbalance:g} leaves {sizes.count(0)} of the classes empty, as the "
            f"largest has {largest} images; the smallest value that works is {smallest}"
        )
    return sizes


def cut_tail(images: Images, num_classes: int, imbalance: float, seed: int) -> Images:
    """With one seed, a smaller μ keeps a subset of what a larger one keeps."""
    members, generator = images.by_class(num_classes), np.random.default_rng(seed)
    sizes = class_sizes(min(map(len, members)), num_classes, imbalance)
    kept = [generator.permutation(own)[:size] for own, size in zip(members, sizes, strict=True)]
    return images[np.sort(np.concatenate(kept))]


def shot_groups(sizes: Sequence[int]) -> dict[str, Labels]:
    """The many-, medium- and few-shot classes; a group may be empty.

    The usual bounds, over 100 and under 20 images, are for CIFAR-100, whose largest class has
    500. Ours scale with the largest class.
    """
    scaled = np.array(sizes) * 500 / max(sizes)
    groups = {"many": scaled > 100, "medium": (scaled >= 20) & (scaled <= 100), "few": scaled < 20}
    return {name: np.flatnonzero(within) for name, within in groups.items()}
