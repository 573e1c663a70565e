"""Turns bytes into a network's input, a batch at a time and on the device."""

import functools

import torch
from torch import Tensor
from torch.nn import functional as F

Colour = tuple[float, ...]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def shift_and_flip(pixels: Tensor, side: int, margin: int) -> Tensor:
    """A random square of each [height, width, 3] image, mirrored half of the time.

    The images first get a black `margin`.
    """
    count, device = len(pixels), pixels.device
    padded = F.pad(pixels, (0, 0, margin, margin, margin, margin))
    corners = torch.randint(padded.shape[1] - side + 1, (2, count, 1), device=device)
    rows, columns = corners + torch.arange(side, device=device)
    columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    each = torch.arange(count, device=device)[:, None, None]
    return padded[each, rows[:, :, None], columns[:, None, :]]


def normalise(pixels: Tensor, mean: Colour = IMAGENET_MEAN, std: Colour = IMAGENET_STD) -> Tensor:
    """[images, side, side, 3] bytes as [images, 3, side, side] floats, channels last in memory."""
    centre, spread = _statistics(mean, std, pixels.device)
    return ((pixels - centre) / spread).permute(0, 3, 1, 2)


@functools.cache
def _statistics(mean: Colour, std: Colour, device: torch.device) -> Tensor:
    return 255 * torch.tensor([mean, std], device=device)
