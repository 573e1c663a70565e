"""What the figures have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from debiaskit.harness.figures import COLOURS, panel_grid
from debiaskit.harness.training import FinishedRun
from debiaskit_bmnist._experiment import MnistExperiment

Run = FinishedRun[MnistExperiment]

BLUE, ORANGE, GREEN, RED, PINK = COLOURS[:5]


def panels(
    rows: int,
    columns: int,
    size: tuple[float, float],
    runs: Sequence[Run],
    note: str = "",
    **shared: Any,
) -> tuple[Figure, NDArray[Any]]:
    """A grid of axes of `size` inches each, over a line that says what the runs were."""
    return panel_grid(rows, columns, size, [note, *map(_provenance, runs)], **shared)


def as_picture(image: Tensor) -> NDArray[np.float32]:
    return ((image.permute(1, 2, 0).cpu() + 1) / 2).clamp(0, 1).numpy()


def _provenance(run: Run) -> str:
    config = run.experiment.config
    rho = "" if config.dataset == "mnist" else f", ρ = {config.rho:g}"
    data = "" if run.result["data"]["official"] else ", not the official data"
    return f"{config.dataset}{rho}, {config.model}, {config.preset} preset{data}"
