"""Figures of what finished models do on the unbiased test set."""

import torch
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.manifold import TSNE
from torch import Tensor
from torch.nn import functional as F

from debiaskit.harness.figures import name_of, strip
from debiaskit_bmnist._data.colours import CLASSES
from debiaskit_bmnist._data.painted import Painted, palette
from debiaskit_bmnist._figures.style import Run, panels

_TSNE_DIGITS = 2000


def confusion(runs: list[Run]) -> Figure:
    """GGD, Fig. 3: predictions against the digit, and against the colour."""
    figure, axes = panels(2, len(runs), (2.3, 2.3), runs, sharex=True, sharey=True)
    for run, column in zip(runs, axes.T, strict=True):
        digits = run.experiment.splits.tests["unbiased"]
        predicted = run.experiment.apply(run.model, digits).argmax(1)
        for axis, truth in zip(column, (digits.labels, digits.colours), strict=True):
            counts = torch.bincount(truth * CLASSES + predicted, minlength=CLASSES**2)
            counts = counts.view(CLASSES, CLASSES).cpu()
            shares = 100 * counts / counts.sum(1, keepdim=True).clamp(min=1)
            image = axis.imshow(shares.numpy(), cmap="Blues", vmin=0, vmax=100)
            axis.set(xticks=range(CLASSES), yticks=range(CLASSES))
            axis.tick_params(length=0)
            axis.spines[:].set(visible=True, color="0.8")
        column[0].set_title(f"{name_of(run)}: {run.result['metrics']['unbiased']:.1f}% right")
        column[1].set_xlabel("predicted digit")
    axes[0, 0].set_ylabel("true digit")
    axes[1, 0].set_ylabel("digit that the colour stands for")
    figure.colorbar(image, ax=axes, label="% of the row", shrink=0.6)
    return figure


def prototype_distances(runs: list[Run]) -> Figure:
    """χ², Fig. 5: a biased model's prototypes move as conflicting digits are mixed in."""
    shares = torch.linspace(0, 1, 11)
    maps = torch.stack([_distances_by_share(run, shares) for run in runs])
    figure, axes = panels(2, len(runs), (2.4, 2.2), runs, sharex=True, sharey=True)
    for run, column, pair in zip(runs, axes.T, maps, strict=True):
        for axis, distances in zip(column, pair, strict=True):
            image = axis.imshow(
                distances.numpy(), vmin=0, vmax=float(maps.nan_to_num().max()), cmap="viridis"
            )
            axis.set(xticks=[0, 5, 10], xticklabels=["0", "0.5", "1"], yticks=range(CLASSES))
        column[0].set_title(name_of(run))
        column[1].set_xlabel("γ, the conflicting share\nof the prototype")
    axes[0, 0].set_ylabel("aligned digits")
    axes[1, 0].set_ylabel("conflicting digits")
    figure.colorbar(image, ax=axes, label="mean cosine distance to the prototype", shrink=0.7)
    return figure


def tsne(runs: list[Run]) -> Figure:
    """χ², Fig. 6 a and b: the features, coloured by digit and by colour."""
    figure, axes = panels(2, len(runs), (2.9, 2.8), runs)
    for run, column in zip(runs, axes.T, strict=True):
        digits, features = _features(run, _TSNE_DIGITS)
        layout = TSNE(perplexity=min(30, len(digits) // 3), random_state=0)
        points = layout.fit_transform(features.numpy())
        colours = (palette(run.experiment.config.dataset)[digits.colours] + 1) / 2
        column[0].scatter(*points.T, c=[f"C{digit}" for digit in digits.labels.tolist()], s=4, lw=0)
        column[1].scatter(*points.T, c=colours.numpy(), s=4, lw=0)
        column[0].set_title(name_of(run))
        for axis in column:
            strip(axis)
    axes[0, 0].set_ylabel("coloured by digit")
    axes[1, 0].set_ylabel("in the image's own colour")
    keys = [Line2D([], [], ls="", marker="o", color=f"C{d}", label=str(d)) for d in range(CLASSES)]
    figure.legend(handles=keys, loc="outside right upper", title="digit", handletextpad=0)
    return figure


def _features(run: Run, most: int | None = None) -> tuple[Painted, Tensor]:
    digits = run.experiment.splits.tests["unbiased"][:most]
    features = run.experiment.apply(run.model.embed, digits).cpu()
    return digits.to(torch.device("cpu")), F.normalize(features)


def _distances_by_share(run: Run, shares: Tensor) -> Tensor:
    """[aligned or conflicting, digit, share]; NaN for a digit that lacks either kind."""
    digits, features = _features(run)
    maps = []
    for digit in range(CLASSES):
        own, aligned = digits.labels == digit, digits.colours == digit
        means = torch.stack([features[own & aligned].mean(0), features[own & ~aligned].mean(0)])
        prototypes = F.normalize(torch.stack([1 - shares, shares], dim=1) @ means)
        maps.append(1 - means @ prototypes.T)
    return torch.stack(maps, dim=1)
