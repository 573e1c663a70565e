"""χ², Fig. 2: a two-dimensional embedding learns colour first and shape late."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from torch import Tensor, nn

from debiaskit.harness.figures import strip
from debiaskit.methods import Batch, Clock, Network, Objective, Step
from debiaskit_bmnist._data.official import SIDE
from debiaskit_bmnist._data.painted import Painted, palette
from debiaskit_bmnist._data.splits import Splits, load_splits
from debiaskit_bmnist._experiment import MnistExperiment
from debiaskit_bmnist._figures.study import run_study
from debiaskit_bmnist._figures.style import BLUE, GREEN, PINK, RED, Run, panels

_DIGITS, _RHO, _SHOWN = (0, 2), 0.95, 2000


def embedding_over_training(runs: list[Run], steps: int) -> Figure:
    source = runs[0].experiment
    config = replace(source.config, bias=None, max_steps=None, lr=1e-3, batch_size=128)
    experiment = _TwoDigits(config, replace(source.runtime, precision="fp32"))
    moments = [max(1, round(share * steps)) for share in (0.02, 0.15, 1)]
    torch.manual_seed(config.seed)
    run_study(experiment, snapshots := _Snapshots(_Bottleneck(), moments), steps)

    note = (
        f"{config.dataset}, digits 0 and 2 in two colours, ρ = {_RHO}; a perceptron with two "
        "features, trained plainly. Dashed: its decision boundary. Stars: the digits' means."
    )
    figure, axes = panels(2, 4, (2.3, 2.1), [], note)
    train, test = experiment.splits.train[:_SHOWN], experiment.splits.tests["unbiased"][:_SHOWN]
    views = [(f"training set, step {step}", step, train) for step in moments]
    views.append((f"unbiased test set, step {steps}", steps, test))
    for column, (title, step, digits) in zip(axes.T, views, strict=True):
        model = snapshots.taken[step]
        points = experiment.apply(model.embed, digits).cpu()
        labels, colours = digits.labels.cpu(), digits.colours.cpu()
        rare_last = (labels != colours).argsort(stable=True)
        for axis, kinds, shades in zip(
            column, (colours, labels), ((RED, BLUE), (GREEN, PINK)), strict=True
        ):
            shown = [shades[kind] for kind in kinds[rare_last].tolist()]
            axis.scatter(*points[rare_last].T, c=shown, s=5, lw=0, alpha=0.7)
            _draw_boundary(axis, cast(nn.Linear, model.fc))
            strip(axis)
            axis.spines[:].set(visible=True, color="0.85")
        means = torch.stack([points[labels == digit].mean(0) for digit in (0, 1)])
        column[1].scatter(*means.T, marker="*", s=130, c="gold", edgecolors="black", lw=0.6)
        column[0].set_title(title)
    axes[0, 0].set_ylabel("by colour")
    axes[1, 0].set_ylabel("by digit")
    names = {RED: "colour of 0", BLUE: "colour of 2", GREEN: "digit 0", PINK: "digit 2"}
    keys = [Line2D([], [], ls="", marker="o", color=c, label=name) for c, name in names.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=4)
    return figure


def _draw_boundary(axis: Axes, head: nn.Linear) -> None:
    normal, offset = (values.detach().cpu().diff(dim=0)[0] for values in (head.weight, head.bias))
    nearest = -offset * normal / normal.square().sum()
    along = nearest + normal.flip(0) * torch.tensor([1, -1])
    axis.set(xlim=axis.get_xlim(), ylim=axis.get_ylim())
    axis.axline(tuple(nearest.tolist()), tuple(along.tolist()), color="0.2", ls="--", lw=0.9)


class _TwoDigits(MnistExperiment):
    num_classes = 2

    @cached_property
    def splits(self) -> Splits:
        whole = load_splits(self.config, self.runtime.device)
        test = self._repainted(whole.tests["unbiased"], 0.5)
        return Splits(self._repainted(whole.train, _RHO), {"unbiased": test}, {})

    def _repainted(self, digits: Painted, rho: float) -> Painted:
        device = digits.labels.device
        digits = digits[torch.isin(digits.labels, torch.tensor(_DIGITS, device=device))]
        labels = (digits.labels == _DIGITS[1]).long()
        draws = torch.rand(len(digits), generator=torch.Generator().manual_seed(0))
        colours = labels ^ (draws > rho).to(device)
        part = "background" if self.config.dataset == "biased-mnist" else "ink"
        paint = palette(self.config.dataset)[list(_DIGITS)].to(device)[colours]
        return replace(digits, labels=labels, colours=colours, **{part: paint})


class _Bottleneck(Network):
    width = 2

    def __init__(self) -> None:
        super().__init__()
        hidden = [nn.Linear(3 * SIDE * SIDE, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU()]
        self.layers = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(100, self.width))
        self.fc = nn.Linear(self.width, 2)

    def embed(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)


class _Snapshots(Objective):
    def __init__(self, model: Network, moments: list[int]) -> None:
        super().__init__(model)
        self.moments = moments
        self.taken: dict[int, Network] = {}

    def forward(self, batch: Batch, clock: Clock) -> Step:
        if clock.step + 1 in self.moments:
            self.taken[clock.step + 1] = copy.deepcopy(self.model)
        return super().forward(batch, clock)
