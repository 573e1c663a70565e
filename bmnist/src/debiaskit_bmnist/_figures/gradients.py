"""GGD, Fig. 13: how far GGD's gradients turn from those of plain training."""

import copy
from dataclasses import replace

import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional as F

from debiaskit import ggd_loss
from debiaskit.methods import Batch, Clock, Network, Objective, Step
from debiaskit_bmnist._experiment import MnistExperiment
from debiaskit_bmnist._figures.study import run_study
from debiaskit_bmnist._figures.style import BLUE, Run, panels

_WINDOWS = 16


def gradient_similarity(runs: list[Run], steps: int) -> Figure:
    source = runs[0].experiment
    experiment = MnistExperiment(replace(source.config, bias=None, max_steps=None), source.runtime)
    torch.manual_seed(source.config.seed)
    run_study(experiment, twins := _Twins(experiment.new_model()), steps)

    window = max(1, steps // _WINDOWS)
    sums = torch.stack(twins.gradients).unfold(0, window, window).sum(-1)
    note = (
        f"GGD_gs se and its plain twin: one start, one order of batches; sums over {window} steps"
    )
    figure, ((axis,),) = panels(1, 1, (4.8, 2.6), runs[:1], note)
    axis.axhline(0, color="0.8", linewidth=0.8)
    ends = window * torch.arange(1, len(sums) + 1)
    axis.plot(ends, F.cosine_similarity(sums[:, 0], sums[:, 1]), "o-", color=BLUE, markersize=3)
    axis.set(xlabel="step", ylabel="cosine between the two\nfeature gradients", ylim=(-1.05, 1.05))
    return figure


class _Twins(Objective):
    """Self-ensemble from one initialisation, so that the bias model is the plain baseline."""

    def __init__(self, model: Network) -> None:
        super().__init__(model)
        self.twin = copy.deepcopy(model)
        self.gradients: list[Tensor] = []

    def forward(self, batch: Batch, clock: Clock) -> Step:
        features = self.model.embed(batch.inputs), self.twin.embed(batch.inputs)
        logits, plain = self.model.fc(features[0]), self.twin.fc(features[1]).float()
        loss = ggd_loss(logits, batch.targets, plain.softmax(1)) + F.cross_entropy(
            plain, batch.targets
        )
        both = torch.autograd.grad(loss, features, retain_graph=True)
        self.gradients.append(torch.stack(both).float().sum(1).cpu())
        return Step(loss, logits)
