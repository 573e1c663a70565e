"""Turns bytes into a network's input, a batch at a time and on the device."""

import functools

import torch
from torch import Tensor
from torch.nn import functional as F

from debiaskit_cifar_lt._data.images import SIDE

MEAN, STD = (0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)
SHIFT = 4
"""How far a crop may lie from the centre. Where it leaves the image, it is black."""


def crop_and_flip(pixels: Tensor, side: int) -> Tensor:
    """A random square of each [32, 32, 3] image, mirrored half of the time."""
    count, device = len(pixels), pixels.device
    margin = max(0, SHIFT - (SIDE - side) // 2)
    padded = F.pad(pixels, (0, 0, margin, margin, margin, margin))
    corners = torch.randint(SIDE + 2 * margin - side + 1, (2, count, 1), device=device)
    rows, columns = corners + torch.arange(side, device=device)
    columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    each = torch.arange(count, device=device)[:, None, None]
    return padded[each, rows[:, :, None], columns[:, None, :]]


def crop_middle(pixels: Tensor, side: int) -> Tensor:
    start = (SIDE - side) // 2
    return pixels[:, start : start + side, start : start + side]


def normalise(pixels: Tensor) -> Tensor:
    """[images, side, side, 3] bytes as [images, 3, side, side] floats, channels last in memory."""
    mean, std = _statistics(pixels.device)
    return ((pixels - mean) / std).permute(0, 3, 1, 2)


@functools.cache
def _statistics(device: torch.device) -> Tensor:
    return 255 * torch.tensor([MEAN, STD], device=device)
