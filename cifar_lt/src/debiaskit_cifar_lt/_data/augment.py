"""CIFAR's crops and colour statistics."""

from torch import Tensor

from debiaskit.harness import vision
from debiaskit_cifar_lt._data.images import SIDE

MEAN, STD = (0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)
SHIFT = 4
"""How far a crop may lie from the centre. Where it leaves the image, it is black."""


def crop_and_flip(pixels: Tensor, side: int) -> Tensor:
    """A random square of each [32, 32, 3] image, mirrored half of the time."""
    return vision.shift_and_flip(pixels, side, max(0, SHIFT - (SIDE - side) // 2))


def crop_middle(pixels: Tensor, side: int) -> Tensor:
    start = (SIDE - side) // 2
    return pixels[:, start : start + side, start : start + side]


def normalise(pixels: Tensor) -> Tensor:
    return vision.normalise(pixels, MEAN, STD)
