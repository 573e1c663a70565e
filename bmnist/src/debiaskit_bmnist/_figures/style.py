"""What the figures have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor

from debiaskit.harness.training import FinishedRun
from debiaskit_bmnist._experiment import MnistExperiment
from debiaskit_bmnist._tables import label

Run = FinishedRun[MnistExperiment]

# Okabe and Ito's, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
LINES = (BLUE, ORANGE, GREEN, RED, PINK, SKY)
RC: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 160,
}


def panels(
    rows: int,
    columns: int,
    size: tuple[float, float],
    runs: Sequence[Run],
    note: str = "",
    **shared: Any,
) -> tuple[Figure, NDArray[Any]]:
    """A grid of axes of `size` inches each, over a line that says what the runs were."""
    width = max(size[0] * columns + 0.7, 5.5)
    figure = Figure((width, size[1] * rows + 0.6), layout="constrained")
    footer = "\n".join(filter(None, [note, *dict.fromkeys(map(_provenance, runs))]))
    figure.supxlabel(footer, fontsize=7.5, color="0.35")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def name_of(run: Run) -> str:
    return label(run.result["method"], run.result["bias"])


def as_picture(image: Tensor) -> NDArray[np.float32]:
    return ((image.permute(1, 2, 0).cpu() + 1) / 2).clamp(0, 1).numpy()


def strip(axes: Axes) -> None:
    """No ticks and no frame; labels stay."""
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _provenance(run: Run) -> str:
    config = run.experiment.config
    rho = "" if config.dataset == "mnist" else f", ρ = {config.rho:g}"
    data = "" if run.result["data"]["official"] else ", not the official data"
    return f"{config.dataset}{rho}, {config.model}, {config.preset} preset{data}"
