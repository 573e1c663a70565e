"""Figures of what GGD trains on."""

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from debiaskit import pseudo_labels
from debiaskit.harness.figures import COLOURS, name_of
from debiaskit.methods import Network
from debiaskit_bmnist._data.colours import CLASSES
from debiaskit_bmnist._figures.style import BLUE, ORANGE, Run, panels

BIAS_MODEL = "ensemble.bias_models.0."


def hard_ratio(runs: list[Run]) -> Figure:
    """GGD, Fig. 9: the conflicting digits' share of the base model's cross-entropy (Eq. 22)."""
    figure, ((share, level),) = panels(1, 2, (3.4, 2.7), runs, "Averaged over each epoch's batches")
    for place, run in enumerate(runs):
        records = [line for line in run.history() if line["stage"] == "main"]
        steps, means = [line["step"] for line in records], [line["train"] for line in records]
        look = {"color": COLOURS[place % len(COLOURS)], "marker": "o", "markersize": 3}
        ratios = [mean["of_conflicting"] / max(mean["cross_entropy"], 1e-12) for mean in means]
        share.plot(steps, ratios, label=name_of(run), **look)
        level.plot(steps, [mean["of_conflicting"] for mean in means], **look)
    share.set(xlabel="step", ylabel="hard ratio, $L_{hard} / L_{all}$", ylim=(0, 1))
    level.set(xlabel="step", ylabel="$L_{hard}$", ylim=(0, None))
    for axis in (share, level):
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def pseudo_label_histogram(runs: list[Run]) -> Figure:
    """GGD, Fig. 10: what the final bias model leaves of the training labels."""
    experiment, bias_model = runs[0].experiment, trained_bias_model(runs[0])
    targets, left = experiment.targets, []
    with torch.no_grad(), experiment.runtime.autocast():
        for part in torch.arange(len(targets)).split(250):
            batch = experiment.batch(part, augment=False)
            probs = bias_model(*batch.bias_inputs).float().softmax(1)
            left.append(pseudo_labels(batch.targets, probs).sum(1).cpu())
    weights, conflicting = torch.cat(left), experiment.bias_labels() != targets

    note = f"The bias model of {name_of(runs[0])}, after training"
    figure, ((by_digit, by_size),) = panels(1, 2, (3.5, 2.8), runs[:1], note)
    for shift, name, mass, colour in (
        (-0.2, "labels", torch.ones_like(weights), "0.7"),
        (0.2, "pseudo-labels", weights, BLUE),
    ):
        shares = 100 * torch.bincount(targets, mass, CLASSES) / mass.sum()
        by_digit.bar(np.arange(CLASSES) + shift, shares.numpy(), 0.4, label=name, color=colour)
    by_digit.set(xlabel="digit", ylabel="% of the total", xticks=range(CLASSES))
    for name, chosen, colour in (
        ("aligned", ~conflicting, BLUE),
        ("conflicting", conflicting, ORANGE),
    ):
        by_size.hist(
            weights[chosen].numpy(), 40, range=(0, 1), label=name, color=colour, alpha=0.85
        )
    by_size.set(xlabel="pseudo-label of the true digit", ylabel="training digits", yscale="log")
    for axis in (by_digit, by_size):
        axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def trained_bias_model(run: Run) -> Network:
    (model,) = run.experiment.new_bias_models()
    model.load_state_dict(run.state("main", BIAS_MODEL))
    return model.eval()
