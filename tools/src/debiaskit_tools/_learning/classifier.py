"""The model that `fit` saves: a backbone and a light head."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from torch import Tensor, nn

from debiaskit.harness import UserError, vision
from debiaskit.harness.files import read_json, write_json
from debiaskit.harness.training import load_model, save_model
from debiaskit.methods import Network
from debiaskit.methods.chi2 import ChiSquare
from debiaskit_tools._learning.backbone import Recipe

_PROJECTED = 128


class Classifier(Network):
    """Gives a logit for each of `classes`, from a batch of what `preprocess` returns."""

    centre: Tensor
    spread: Tensor

    def __init__(
        self, backbone: nn.Module, recipe: Recipe, classes: Sequence[str], projected: bool
    ) -> None:
        super().__init__()
        self.classes, self._recipe = list(classes), recipe
        self.backbone, self.width = backbone, _PROJECTED if projected else recipe.width
        self.register_buffer("centre", torch.zeros(recipe.width))
        self.register_buffer("spread", torch.ones(recipe.width))
        # χ² learns features and not a head, so it needs a layer that it may change.
        self.project = nn.Linear(recipe.width, self.width) if projected else nn.Identity()
        self.fc = nn.Linear(self.width, len(classes))
        for weights in self.fc.parameters():
            nn.init.zeros_(weights)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.project((self.backbone(inputs) - self.centre) / self.spread)

    def preprocess(self, image: Image.Image | str | os.PathLike[str]) -> Tensor:
        """[3, side, side]: the upright square in the middle of an image or a file, normalised."""
        side = self._recipe.size
        if isinstance(image, Image.Image):
            upright = vision.as_rgb(ImageOps.exif_transpose(image))
        else:
            upright = vision.read_image(Path(image), vision.MAX_PIXELS, side)
        return self._recipe.normalise(torch.from_numpy(vision.square(upright, side))[None])[0]


def save(model: Classifier, folder: Path) -> None:
    save_model(folder / "model.safetensors", model)
    notes: dict[str, Any] = {"classes": model.classes, "backbone": model._recipe._asdict()}
    head = "prototypes" if isinstance(model.project, nn.Linear) else "linear"
    write_json(folder / "model.json", {"format": 1, **notes, "head": head})


def load(run: str | os.PathLike[str]) -> Classifier:
    """The de-biased model in a folder that `debiaskit fit` wrote, on the CPU and in eval mode.

    It needs neither the training images nor a download.
    """
    folder = Path(run)
    if not (folder / "result.json").is_file():
        raise UserError(f"{folder} holds no finished fit; run debiaskit fit, or repeat it")
    if (task := read_json(folder / "result.json", "task")["task"]) != "fit":
        program = f"debiaskit-{task}".replace("_", "-")
        raise UserError(f"{folder} is a run of the task {task}; use {program} predict")
    notes = read_json(folder / "model.json", "classes", "backbone", "head")
    recipe, by_prototypes = Recipe(**notes["backbone"]), notes["head"] == "prototypes"
    model = Classifier(recipe.build(), recipe, notes["classes"], by_prototypes)
    if by_prototypes:
        ChiSquare().build(lambda: model, len(model.classes))
    load_model(folder / "model.safetensors", model)
    return model.eval()
