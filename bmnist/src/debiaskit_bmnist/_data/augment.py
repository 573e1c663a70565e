"""Random affine maps of the ink, applied before painting so that no colour changes."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

_ANGLE, _LOG_SCALE, _SHEAR, _PIXELS = math.radians(15), 0.15, 0.15, 3


def distort(grey: Tensor, strength: float) -> Tensor:
    """Turn, stretch, shear and shift each of the [digits, side, side] byte images."""
    draws = strength * (2 * torch.rand(6, len(grey), device=grey.device) - 1)
    cos, sin = (_ANGLE * draws[0]).cos(), (_ANGLE * draws[0]).sin()
    wide, tall = (_LOG_SCALE * draws[1:3]).exp()
    shear = _SHEAR * draws[3]
    right, down = 2 * _PIXELS / grey.shape[-1] * draws[4:]
    maps = torch.stack([wide * cos, shear - tall * sin, right, wide * sin, tall * cos, down], dim=1)
    images = grey[:, None].float()
    grid = F.affine_grid(maps.view(-1, 2, 3), list(images.shape), align_corners=False)
    # Nearest, since blending would make greys that Biased MNIST does not have.
    return F.grid_sample(images, grid, "nearest", align_corners=False)[:, 0].to(torch.uint8)
