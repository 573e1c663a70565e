"""ResNet-18 with frozen first stages, its pretrained weights, and the bias model `d`."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from debiaskit import BiasTable
from debiaskit.harness import UserError
from debiaskit.harness.vision import ResNet18, read_weights
from debiaskit.methods import Network

_NECK, _STAGE_WIDTHS = 128, (64, 128, 256, 512)


class PartlyFrozen(ResNet18):
    """Its first `frozen` stages stay as they are, with their batch statistics.

    It reads either images, or what `through_frozen` made of them. With all four frozen, it
    reads the mean of each, since the early ones keep colour, and learns one narrow layer before
    the head: χ² and DFA need features that they may change.
    """

    def __init__(self, num_classes: int, frozen: int) -> None:
        super().__init__(num_classes)
        self._frozen = frozen
        self.fixed().requires_grad_(False)
        self.neck: nn.Module = nn.Identity()
        if frozen == 4:
            standardise = nn.BatchNorm1d(sum(_STAGE_WIDTHS), affine=False)
            self.neck = nn.Sequential(standardise, nn.Linear(sum(_STAGE_WIDTHS), _NECK))
            self.width, self.fc = _NECK, nn.Linear(_NECK, num_classes)

    def fixed(self) -> nn.Sequential:
        return self._stages()[: self._frozen]

    def through_frozen(self, images: Tensor) -> Tensor:
        if self._frozen < 4:
            return self.fixed()(images)
        maps, means = images, []
        for stage in self.fixed():
            maps = stage(maps)
            means.append(maps.mean((2, 3), keepdim=True))
        return torch.cat(means, 1)

    def embed(self, inputs: Tensor) -> Tensor:
        maps = self.through_frozen(inputs) if inputs.shape[1] == 3 else inputs
        return self.neck(self._stages()[self._frozen :](maps).mean((2, 3)))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.fixed().eval()
        return self

    def _stages(self) -> nn.Sequential:
        first = nn.Sequential(self.conv1, self.bn1, self.relu, self.maxpool, self.layer1)
        return nn.Sequential(first, self.layer2, self.layer3, self.layer4)


class ClassShares(BiasTable, Network):
    """GGD's `d`: the share of each class among the training images with a bias value."""


def pretrained_weights(name: str) -> dict[str, Tensor]:
    """All but the head, from a file or from the hub, in torchvision's and timm's layout."""
    path = Path(name).expanduser()
    if not path.exists() and path.suffix not in (".safetensors", ".pth", ".pt", ".bin"):
        path = _download(name if "/" in name else f"timm/{name}")
    found = read_weights(path / "model.safetensors" if path.is_dir() else path, "--pretrained")
    weights = {key: value for key, value in found.items() if not key.startswith("fc.")}
    (model := ResNet18(2)).fc = nn.Identity()
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise UserError(
            f"--pretrained {name} is not a ResNet-18 in the layout of torchvision and timm"
        ) from None
    return model.state_dict()


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, "model.safetensors")
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors")
        )
    except Exception as error:  # the hub raises many kinds
        raise UserError(
            f"--pretrained {repository} could not be downloaded ({type(error).__name__}). Fetch "
            f"model.safetensors from huggingface.co/{repository} and give its path, or train "
            "from scratch with --pretrained None"
        ) from None
