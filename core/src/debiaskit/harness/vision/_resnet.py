"""ResNet-18, and the same function computed faster for tiny images on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, ResNet

from debiaskit.harness.vision._convolutions import RowConv, as_rows
from debiaskit.harness.vision._norm import use_row_norms
from debiaskit.methods import Network


class ResNet18(Network, ResNet):  # type: ignore[misc]
    """torchvision's ResNet-18, fed images at their own size."""

    width = 512
    # torchvision has no annotations.
    conv1: nn.Module
    bn1: nn.Module
    relu: nn.Module
    maxpool: nn.Module
    layer1: Any
    layer2: Any
    layer3: Any
    layer4: Any

    def __init__(self, num_classes: int) -> None:
        super().__init__(BasicBlock, [2, 2, 2, 2], num_classes=num_classes)

    def embed(self, inputs: Tensor) -> Tensor:
        maps = self.maxpool(self.relu(self.bn1(self.conv1(inputs))))
        return self.layer4(self.layer3(self.layer2(self.layer1(maps)))).mean((2, 3))


class RowResNet18(ResNet18):
    """For images of `side` pixels, at most 32: its maps are too small for efficient convolutions.

    Other sizes take the ordinary path. The weights are saved in the plain layout.
    """

    def __init__(self, num_classes: int, side: int) -> None:
        if not 1 <= side <= 32:
            raise ValueError(f"side must be in [1, 32], got {side}; use ResNet18 for larger images")
        super().__init__(num_classes)
        self.side = side
        use_row_norms(self)
        side = (side + 3) // 4
        for block in (*self.layer1, *self.layer2, *self.layer3, *self.layer4):
            if block.downsample is not None:
                block.downsample[0] = RowConv(block.downsample[0], side)
            block.conv1 = RowConv(block.conv1, side)
            side = block.conv1.out_side
            block.conv2 = RowConv(block.conv2, side)

    def embed(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != (self.side, self.side):
            return super().embed(inputs)
        maps = self.bn1(self.conv1(inputs.contiguous(memory_format=torch.channels_last)))
        rows = as_rows(self.maxpool(maps)).relu()  # the two commute, and this order is cheaper
        return self.layer4(self.layer3(self.layer2(self.layer1(rows))))
