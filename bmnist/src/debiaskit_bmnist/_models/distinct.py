"""Bias models that compute each distinct pixel or image of a batch once."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit.harness.vision import counting, use_row_norms
from debiaskit.methods import Network
from debiaskit_bmnist._models.plain import SimpleNet


class Histogram(NamedTuple):
    """A batch as rows: a colour, how many pixels have it, and in which image (ascending)."""

    colours: Tensor
    counts: Tensor
    owners: Tensor


class HistogramNet(SimpleNet):
    """SimpleNet-1k, whose output depends only on how many pixels have each colour.

    A Biased MNIST image has two colours, so it costs 2 rows instead of 784.
    """

    def __init__(self) -> None:
        super().__init__(kernel=1)
        use_row_norms(self)

    def embed(self, inputs: Tensor | Histogram) -> Tensor:
        if isinstance(inputs, Tensor):
            return super().embed(inputs)
        rows, counts, owners = inputs
        with counting(self, counts), torch.autocast(rows.device.type, enabled=False):
            for layer in self.layers:
                if isinstance(layer, nn.Conv2d):
                    rows = F.linear(rows, layer.weight.flatten(1), layer.bias)
                else:
                    rows = layer(rows)
        pixels = torch.bincount(owners, counts).to(rows.dtype)
        sums = rows.new_zeros(len(pixels), self.width).index_add(0, owners, rows * counts[:, None])
        return sums / pixels[:, None]


class SolidColourNet(Network):
    """The `bg` bias model: it runs `network` on solid images of the given bias labels' colours."""

    palette: Tensor

    def __init__(self, network: Network, palette: Tensor, side: int, once_each: bool) -> None:
        """`once_each` needs a network whose norms are all `RowNorm`s."""
        super().__init__()
        self.network, self.width = network, network.width
        self.side, self.once_each = side, once_each
        self.fc, network.fc = network.fc, nn.Identity()
        self.register_buffer("palette", palette, persistent=False)

    def embed(self, inputs: Tensor) -> Tensor:
        if not self.once_each:
            return self.network.embed(self._images(inputs))
        colours, places, counts = inputs.unique(return_inverse=True, return_counts=True)
        with counting(self, counts):
            # Widened first, or the copies' gradients would be summed in 16 bits.
            features = self.network.embed(self._images(colours)).to(self.palette.dtype)
        return features.index_select(0, places)

    def _images(self, colours: Tensor) -> Tensor:
        return self.palette[colours, :, None, None].repeat(1, 1, self.side, self.side)
