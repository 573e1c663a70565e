"""Trains a classifier on a study, with one of core's methods in core's loop."""

import copy
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from debiaskit.harness import Config
from debiaskit.harness.training import Experiment, Session, send
from debiaskit.harness.vision import apply_in_parts
from debiaskit.methods import Batch, Method, Network
from debiaskit.methods.chi2 import ChiSquare
from debiaskit_tools._input.dataset import Indices
from debiaskit_tools._learning.classifier import Classifier
from debiaskit_tools._learning.study import Study
from debiaskit_tools._learning.tables import GroupTable, greedy_tables

_FEWEST_STEPS = 400  # for a head; a small set takes more passes


class Lesson(Experiment[Config]):
    """One method on some of the study's images. With a frozen backbone, only the head trains."""

    def __init__(
        self, study: Study, rows: Indices, method: Method, seed: int, epochs: int | None = None
    ) -> None:
        self.study, self.rows, self.method = study, rows, method
        self.num_classes = len(study.dataset.labels.names)
        groups = study.dataset.groups.items() if method.uses_bias_models else ()
        self._columns = {name: torch.from_numpy(coded.codes[rows]) for name, coded in groups}
        super().__init__(
            _schedule(len(rows), study.pixels is not None, seed, epochs), study.runtime
        )

    def train(self, folder: Path) -> Classifier:
        """`folder` gets the checkpoints, from which the same lesson goes on."""
        folder.mkdir(parents=True, exist_ok=True)
        model = Session(self, self.method, folder).run()
        assert isinstance(model, Classifier)
        return model

    def probabilities(self, model: Network, rows: Indices) -> Tensor:
        def logits(part: slice) -> Tensor:
            return model(self.study.inputs(rows[part], augment=False))

        return apply_in_parts(self, logits, len(rows)).softmax(1).cpu()

    @cached_property
    def targets(self) -> Tensor:
        return torch.from_numpy(self.study.dataset.labels.codes[self.rows])

    @cached_property
    def tables(self) -> dict[str, GroupTable]:
        return greedy_tables(self._columns, self.targets, self.num_classes)

    def bias_labels(self) -> Tensor:
        return torch.from_numpy(self.study.dataset.combined.codes[self.rows])

    def batch(self, indices: Tensor, augment: bool) -> Batch:
        inputs, device = self.study.inputs(self.rows[indices.numpy()], augment), self.runtime.device
        values = tuple(send(self._columns[name][indices], device) for name in self.tables)
        return Batch(
            inputs, send(self.targets[indices], device), send(indices, device), values or (inputs,)
        )

    def new_model(self) -> Network:
        study, frozen = self.study, self.study.pixels is None
        backbone = nn.Identity() if frozen else copy.deepcopy(study.backbone)
        projected = isinstance(self.method, ChiSquare)
        model = Classifier(backbone, study.recipe, study.dataset.labels.names, projected)
        spread, model.centre = torch.std_mean(study.features[self.rows], 0)
        # A feature that hardly moves here must not decide for an image on which it does.
        model.spread = spread.clamp(min=0.1 * float(spread.mean()) + 1e-6)
        return model.to(self.runtime.device)

    def new_bias_models(self) -> list[Network]:
        tables: list[Network] = [table.to(self.runtime.device) for table in self.tables.values()]
        return tables or [self.new_model()]

    def evaluate(self, model: Network, final: bool) -> dict[str, float]:
        rows = self.study.dataset.part("val")
        predicted = self.probabilities(model, rows).argmax(1).numpy()
        right = predicted == self.study.dataset.labels.codes[rows]
        return {"validation accuracy": 100 * float(np.mean(right))}

    def describe_data(self) -> dict[str, Any]:
        return self.study.dataset.describe() | {"fingerprint": self.study.fingerprint()}


def _schedule(images: int, finetune: bool, seed: int, epochs: int | None) -> Config:
    common: dict[str, Any] = {"seed": seed, "lr_schedule": "one-cycle"}
    if finetune:
        return Config(epochs=epochs or 3, batch_size=32, lr=2e-4, weight_decay=1e-4, **common)
    steps = math.ceil((epochs or 20) * images / 256)
    steps = steps if epochs else max(steps, _FEWEST_STEPS)
    return Config(epoch_steps=steps, batch_size=256, lr=3e-3, weight_decay=1e-2, **common)
