"""The papers' networks, in ordinary PyTorch."""

import itertools
from typing import Any

from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, ResNet

from debiaskit.methods import Network
from debiaskit_bmnist._data.colours import CLASSES


class ResNet18(Network, ResNet):  # type: ignore[misc]
    """torchvision's ResNet-18, fed 28 pixels as they are."""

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

    def __init__(self) -> None:
        super().__init__(BasicBlock, [2, 2, 2, 2], num_classes=CLASSES)

    def embed(self, inputs: Tensor) -> Tensor:
        maps = self.maxpool(self.relu(self.bn1(self.conv1(inputs))))
        return self.layer4(self.layer3(self.layer2(self.layer1(maps)))).mean((2, 3))


class SimpleNet(Network):
    """Bahng et al.'s four convolutions and a global mean. With kernel 1 it sees only colours."""

    width = 128

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in itertools.pairwise((3, 16, 32, 64, self.width)):
            conv = nn.Conv2d(before, after, kernel, padding=kernel // 2)
            nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
            self.layers.extend([conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        self.fc = nn.Linear(self.width, CLASSES)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs).mean((2, 3))
