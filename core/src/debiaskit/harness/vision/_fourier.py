"""Fixed matrices that turn a padded convolution into one matrix product for each frequency.

A cyclic transform of length side + padding is long enough that nothing wraps onto a pixel. Each
complex product takes three real ones (Gauss): with m₁ = Xᵣ·Kᵣ, m₂ = Xᵢ·Kᵢ and
m₃ = (Xᵣ + Xᵢ)(Kᵣ + Kᵢ), it is (m₁ − m₂) + i(m₃ − m₁ − m₂).
"""

import functools
import itertools
import math
from typing import NamedTuple

import torch
from torch import Tensor

# Three taps on two pixels need only k₁(x₀ + x₁), (k₂ − k₁)x₁ and (k₀ − k₁)x₀: on a 2×2 map, 9
# products where frequencies take 13.
_TWO_PIXELS = (
    [[1, 1], [0, 1], [1, 0]],
    [[0, 1, 0], [0, -1, 1], [1, -1, 0]],
    [[1, 1, 0], [1, 0, 1]],
)


class Transform(NamedTuple):
    """output = inverse @ ((forward @ pixels) × (kernel @ taps)), the product taken row by row."""

    forward: Tensor
    kernel: Tensor
    inverse: Tensor


class SeparableTransform(NamedTuple):
    """The same, one axis at a time: `down` and then `across`; `back` and then `up`."""

    down: Tensor
    across: Tensor
    kernel: Tensor
    back: Tensor
    up: Tensor


@functools.cache
def transform(side: int, kernel: int, dtype: torch.dtype) -> Transform:
    """For small maps. A real signal needs one of each conjugate pair of frequencies."""
    if (side, kernel) == (2, 3):
        along_one_axis = (torch.tensor(matrix, dtype=dtype) for matrix in _TWO_PIXELS)
        return Transform(*(matrix.kron(matrix) for matrix in along_one_axis))
    length = side + kernel // 2
    pairs = itertools.product(range(length), repeat=2)
    kept = torch.tensor([(u, v) for u, v in pairs if (u, v) <= (-u % length, -v % length)])
    real = (2 * kept % length == 0).all(1)
    pixels, taps = _grid(torch.arange(side)), _grid(torch.arange(kernel) - kernel // 2)
    weights = torch.where(real, 1, 2)[:, None].double() / length**2
    parts = (
        _factors(_waves(-kept @ pixels.T, length)),
        _factors(_waves(kept @ taps.T, length)),
        _recombination(weights * _waves(kept @ pixels.T, length)),
    )
    # At a real frequency m₂ is 0 and m₃ repeats m₁.
    forward, spectrum, inverse = (torch.cat([a, b[~real], c[~real]]) for a, b, c in parts)
    return Transform(*(matrix.to(dtype).contiguous() for matrix in (forward, spectrum, inverse.T)))


@functools.cache
def separable_transform(side: int, kernel: int, dtype: torch.dtype) -> SeparableTransform:
    """For large maps, where one matrix over all the pixels would cost more than it saves."""
    length = side + kernel // 2
    half, whole, pixels = torch.arange(length // 2 + 1), torch.arange(length), torch.arange(side)
    taps = _grid(torch.arange(kernel) - kernel // 2)

    down = _waves(-half.outer(pixels), length)
    across = _waves(-whole.outer(pixels), length)
    spectrum = _waves(torch.cartesian_prod(half, whole) @ taps.T, length).view(
        len(half), length, -1
    )
    weights = torch.where(2 * half % length == 0, 1, 2)[:, None].double() / length**2
    # Between the two axes a complex row is stored as its real parts and then its imaginary ones.
    matrices = (
        _real_then_imaginary(down),
        torch.cat(_factors(torch.cat([across, 1j * across], dim=1))),
        torch.cat(_factors(spectrum), dim=1).flatten(0, 1),
        torch.cat(_recombination(torch.cat([across.conj(), -1j * across.conj()], dim=1))).T,
        _real_then_imaginary(weights * down).T,
    )
    return SeparableTransform(*(matrix.to(dtype).contiguous() for matrix in matrices))


def _grid(steps: Tensor) -> Tensor:
    return torch.cartesian_prod(steps, steps)


def _waves(phases: Tensor, length: int) -> Tensor:
    return torch.exp(2j * math.pi / length * phases.double())


def _real_then_imaginary(rows: Tensor) -> Tensor:
    return torch.stack([rows.real, rows.imag], dim=1).flatten(0, 1)


def _factors(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return rows.real, rows.imag, rows.real + rows.imag


def _recombination(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weights of m₁, m₂ and m₃ in the real part of rows × product."""
    return rows.real + rows.imag, rows.imag - rows.real, -rows.imag
