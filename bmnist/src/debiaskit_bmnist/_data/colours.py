"""Deals colours to digits: a share ρ of each class gets the class's own."""

import math

import numpy as np
from numpy.typing import NDArray

CLASSES = 10

# Bahng et al.'s backgrounds; the 225s are theirs.
BACKGROUNDS = np.array([
    (255, 0, 0), (0, 255, 0), (0, 0, 255), (225, 225, 0), (225, 0, 225),
    (0, 255, 255), (255, 128, 0), (255, 0, 128), (128, 0, 255), (128, 128, 128),
]) / 255  # fmt: skip

# Nam et al.'s mean ink colours.
INKS = np.array([
    (0.984, 0.313, 0.169), (0.991, 0.916, 0.352), (0.673, 0.461, 0.580), (0.783, 0.832, 0.601),
    (0.088, 0.778, 0.982), (0.321, 0.961, 0.446), (0.025, 0.236, 0.759), (0.555, 0.102, 0.762),
    (0.208, 0.393, 0.019), (0.834, 0.202, 0.267),
])  # fmt: skip


def deal_backgrounds(
    labels: NDArray[np.uint8], rho: float, random: np.random.RandomState
) -> NDArray[np.int64]:
    """Biased MNIST: floor(nρ) of a class's n are aligned; the rest go in nine equal runs."""
    colours = labels.astype(np.int64)
    for digit in range(CLASSES):
        members = random.permutation(np.flatnonzero(labels == digit))
        rest = members[int(len(members) * rho) :]
        others = random.permutation(np.delete(np.arange(CLASSES), digit))
        colours[rest] = others.repeat(math.ceil(len(rest) / len(others)))[: len(rest)]
    return colours


def deal_inks(
    labels: NDArray[np.uint8], rho: float, random: np.random.RandomState
) -> NDArray[np.int64]:
    """Colored MNIST: the shares ρ and (1 − ρ)/9, by rounded cumulative counts."""
    colours = labels.astype(np.int64)
    for digit in range(CLASSES):
        members = random.permutation(np.flatnonzero(labels == digit))
        shares = np.where(np.arange(CLASSES) == digit, rho, (1 - rho) / (CLASSES - 1))
        ends = np.round(shares.cumsum() * len(members)).astype(np.int64)
        colours[members] = np.arange(CLASSES).repeat(np.diff(ends, prepend=0))
    return colours
