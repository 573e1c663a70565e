"""Everything that audit and fit start from: the data set, the backbone, and what it is fed."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from debiaskit.harness import UserError, data_dir, vision
from debiaskit.harness.arrays import MappedRows, digest
from debiaskit.harness.training import Runtime, send
from debiaskit_tools._image_commands import OnImages
from debiaskit_tools._input.dataset import Dataset, Indices, make_dataset, read_input
from debiaskit_tools._learning.backbone import Recipe, load_backbone
from debiaskit_tools._learning.features import extract


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    runtime: Runtime
    backbone: nn.Module
    recipe: Recipe
    features: Tensor
    thumbnails: NDArray[np.uint8]
    pixels: MappedRows | None
    """For fine-tuning."""

    @classmethod
    def open(cls, asked: OnImages, finetune: bool = False) -> "Study":
        runtime, data = Runtime.choose(asked.device, asked.precision), data_dir(asked.data)
        runtime.activate()
        collection = read_input(asked)
        paths = [item.path for item in collection.items]
        backbone, recipe = load_backbone(asked.backbone, asked.size, paths)
        vectors, thumbnails, broken = extract(paths, backbone, recipe, runtime, data)
        causes = [f"{i.name} ({broken[i.path]})" for i in collection.items if i.path in broken]
        collection.notes.count("broken", "Files that cannot be read are left out", causes)
        good = [row for row, path in enumerate(paths) if path not in broken]
        if not good:
            raise UserError(f"none of the images of {asked.input} can be read")
        collection = replace(collection, items=[collection.items[row] for row in good])
        dataset, pixels = make_dataset(collection, asked.seed), None
        if finetune:
            files = [vision.ImageFile(str(paths[row].resolve()), Path()) for row in good]
            pixels = vision.decode_once(files, recipe.size, data, "features")
        features = torch.from_numpy(vectors[good])
        return cls(dataset, runtime, backbone, recipe, features, thumbnails[good], pixels)

    def inputs(self, rows: Indices, augment: bool) -> Tensor:
        """What the model in training reads: features, or images if the backbone trains too."""
        if self.pixels is None:
            return send(self.features[rows], self.runtime.device)
        pixels = send(torch.from_numpy(self.pixels[rows]), self.runtime.device)
        if augment:
            pixels = vision.shift_and_flip(pixels, self.recipe.size, self.recipe.size // 16)
        return self.recipe.normalise(pixels)

    def fingerprint(self) -> str:
        dataset = self.dataset
        names = np.array(repr([dataset.labels.names, dataset.combined.names]))
        codes = dataset.labels.codes, dataset.combined.codes, dataset.splits
        return digest(self.thumbnails, names, *codes)
