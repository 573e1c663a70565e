"""Convolutions of maps of a known size, as large matrix products.

Maps are rows, [side·side·images, channels], ordered by position and then by image. A 4-D input
gets the ordinary convolution.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit.harness.vision._fourier import separable_transform, transform

_LARGE_SIDE = 12  # from here on, transforming one axis at a time is cheaper


class RowConv(nn.Module):
    """`conv` on maps of `side` pixels. It must be square and padded by half its kernel."""

    live: Tensor
    dead_taps: Tensor

    def __init__(self, conv: nn.Conv2d, side: int) -> None:
        super().__init__()
        self.side, self.kernel, self.stride = side, conv.kernel_size[0], conv.stride[0]
        self.out_side = (side - 1) // self.stride + 1
        # Taps that only ever meet padding stay out of the products and the optimiser.
        reaches = (_sources(side, self.kernel, self.stride) < side * side).any(0)
        self.register_buffer("live", reaches, persistent=False)
        taps = _as_taps(conv.weight.detach())
        self.taps = nn.Parameter(taps[self.live])
        self.register_buffer("dead_taps", taps[~self.live], persistent=False)
        self.bias = conv.bias

    def forward(self, rows: Tensor) -> Tensor:
        if rows.ndim == 4:
            return F.conv2d(rows, self.plain_weight(), self.bias, self.stride, self.kernel // 2)
        if torch.is_autocast_enabled("cpu"):
            rows = rows.to(torch.get_autocast_dtype("cpu"))
        maps, taps = rows.view(self.side**2, -1, rows.shape[1]), self.taps.to(rows.dtype)
        if self.stride > 1 or self.out_side == 1:
            output = self._by_patches(maps, taps)
        elif self.side < _LARGE_SIDE:
            output = self._by_frequency(maps, taps)
        else:
            output = self._by_frequency_per_axis(maps, taps)
        output = output.view(-1, taps.shape[2])
        return output if self.bias is None else output + self.bias.to(output.dtype)

    def _by_patches(self, maps: Tensor, taps: Tensor) -> Tensor:
        _, images, channels = maps.shape
        if self.kernel == 1:
            patches = maps.view(self.side, self.side, -1)[:: self.stride, :: self.stride]
        elif self.out_side == 1:  # each pixel meets one live tap
            patches = maps.transpose(0, 1)
        else:
            sources = _sources(self.side, self.kernel, self.stride)[:, None, self.live]
            rows = sources * images + torch.arange(images)[:, None]
            padded = F.pad(maps.flatten(0, 1), (0, 0, 0, 1))
            patches = padded.index_select(0, rows.flatten().clamp(max=len(padded) - 1))
        return patches.reshape(-1, len(taps) * channels) @ taps.flatten(0, 1)

    def _by_frequency(self, maps: Tensor, taps: Tensor) -> Tensor:
        forward, kernel, inverse = transform(self.side, self.kernel, maps.dtype)
        spectrum = (forward @ maps.flatten(1)).view(-1, *maps.shape[1:])
        response = (kernel[:, self.live] @ taps.flatten(1)).view(-1, *taps.shape[1:])
        return inverse @ spectrum.bmm(response).flatten(1)

    def _by_frequency_per_axis(self, maps: Tensor, taps: Tensor) -> Tensor:
        down, across, kernel, back, up = separable_transform(self.side, self.kernel, maps.dtype)
        lines = len(down) // 2
        spectrum = (down @ maps.view(self.side, -1)).view(lines, 2 * self.side, -1)
        spectrum = across.expand(lines, -1, -1).bmm(spectrum).view(-1, *maps.shape[1:])
        response = (kernel @ taps.flatten(1)).view(-1, *taps.shape[1:])
        product = spectrum.bmm(response).view(lines, len(across), -1)
        return up @ back.expand(lines, -1, -1).bmm(product).view(len(down), -1)

    def plain_weight(self) -> Tensor:
        """The weight as Conv2d holds it."""
        taps = self.taps.new_empty(len(self.live), *self.taps.shape[1:])
        taps[self.live], taps[~self.live] = self.taps, self.dead_taps
        return taps.unflatten(0, (self.kernel, self.kernel)).permute(3, 2, 0, 1).contiguous()

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        destination[prefix + "weight"] = self.plain_weight().detach()
        super()._save_to_state_dict(destination, prefix, keep_vars)
        del destination[prefix + "taps"]

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        weight = state_dict.get(prefix + "weight")
        if weight is not None and weight.shape == self.plain_weight().shape:
            taps = _as_taps(state_dict.pop(prefix + "weight"))
            state_dict[prefix + "taps"] = taps[self.live]
            self.dead_taps.copy_(taps[~self.live])
        super()._load_from_state_dict(state_dict, prefix, *rest)


def as_rows(maps: Tensor) -> Tensor:
    images, channels = maps.shape[:2]
    # By way of one flat row an image, so that the gradient returns channels-last: in any other
    # layout, batch norm's backward pass is twenty times slower.
    flat = maps.permute(0, 2, 3, 1).reshape(images, -1)
    return flat.view(images, -1, channels).transpose(0, 1).contiguous().view(-1, channels)


def _as_taps(weight: Tensor) -> Tensor:
    """[kernel·kernel, channels in, channels out]"""
    return weight.permute(2, 3, 1, 0).flatten(0, 1).contiguous()


@functools.cache
def _sources(side: int, kernel: int, stride: int) -> Tensor:
    """[outputs, taps]: the position that each tap reads; side² stands for the padding."""
    positions = F.pad(
        torch.arange(side * side).view(side, side), [kernel // 2] * 4, value=side * side
    )
    return positions.unfold(0, kernel, stride).unfold(1, kernel, stride).reshape(-1, kernel**2)
