"""The base models for 28-pixel images on a CPU. Other sizes take the ordinary path."""

import torch
from torch import Tensor, nn

from debiaskit_bmnist._data.official import SIDE
from debiaskit_bmnist._models.convolutions import RowConv, as_rows
from debiaskit_bmnist._models.norm import use_row_norms
from debiaskit_bmnist._models.plain import ResNet18, SimpleNet


class RowResNet18(ResNet18):
    """Its stages see maps of 7, 4, 2 and 1 pixels, too small for a convolution to be efficient."""

    def __init__(self) -> None:
        super().__init__()
        use_row_norms(self)
        side = SIDE // 4
        for block in (*self.layer1, *self.layer2, *self.layer3, *self.layer4):
            if block.downsample is not None:
                block.downsample[0] = RowConv(block.downsample[0], side)
            block.conv1 = RowConv(block.conv1, side)
            side = block.conv1.out_side
            block.conv2 = RowConv(block.conv2, side)

    def embed(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != (SIDE, SIDE):
            return super().embed(inputs)
        maps = self.bn1(self.conv1(inputs.contiguous(memory_format=torch.channels_last)))
        rows = as_rows(self.maxpool(maps)).relu()  # the two commute, and this order is cheaper
        return self.layer4(self.layer3(self.layer2(self.layer1(rows))))


class RowSimpleNet7k(SimpleNet):
    """In the frequency domain, a 7×7 kernel takes under 2 products a pixel instead of 49."""

    def __init__(self) -> None:
        super().__init__(kernel=7)
        use_row_norms(self)
        for place, layer in enumerate(self.layers):
            if isinstance(layer, nn.Conv2d):
                self.layers[place] = RowConv(layer, SIDE)

    def embed(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != (SIDE, SIDE):
            return super().embed(inputs)
        rows = self.layers(as_rows(inputs)).view(SIDE * SIDE, -1)
        # A product sums in 32 bits without a 32-bit copy of the maps, which `mean` would make.
        return (rows.new_ones(1, len(rows)) @ rows).view(-1, self.width) / len(rows)
