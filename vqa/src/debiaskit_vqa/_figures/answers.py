"""GGD's Figs. 5 and 10: each question type's answers in the data, and from each run."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import XKCD_COLORS
from matplotlib.figure import Figure

from debiaskit.harness import UserError
from debiaskit.harness.figures import COLOURS, panel_grid
from debiaskit_vqa._figures.labels import Run, footer, label

_PANELS = 4
_PALETTE = (*COLOURS, "#F0E442", "#8C6BB1")


def draw_answers(runs: list[Run], types: Sequence[str]) -> Figure:
    splits = runs[0].experiment.splits
    questions, gold = zip(*splits.test, strict=True)
    kinds = [annotation.question_type for annotation in gold]
    if absent := [kind for kind in types if kind not in kinds]:
        raise UserError(
            f"--question-types {absent[0]!r} is not in the test set; choose from: "
            + ", ".join(sorted(set(kinds)))
        )
    bars = [
        (name, Counter((a.question_type, a.majority) for _, a in examples))
        for name, examples in (("training set", splits.train), ("test set", splits.test))
    ]
    for run in runs:
        texts = run.experiment.answer(run.model, questions).texts(run.experiment.vocabulary)
        bars.append((label(run), Counter(zip(kinds, texts, strict=True))))

    types = types or _varied_types({(a.question_type, a.answer_type) for a in gold}, Counter(kinds))
    columns = min(2, len(types))
    size = (4.6, 0.3 * len(bars) + 0.9)
    figure, panels = panel_grid(-(-len(types) // columns), columns, size, map(footer, runs))
    for axes, kind in zip(panels.flat, types, strict=False):
        counts = [Counter({a: n for (k, a), n in pairs.items() if k == kind}) for _, pairs in bars]
        _stack(axes, [name for name, _ in bars], counts)
        axes.set_title(f"“{kind} …”")
    for axes in panels.flat[len(types) :]:
        axes.set_visible(False)
    return figure


def _varied_types(pairs: set[tuple[str, str]], sizes: Counter[str]) -> list[str]:
    """The commonest types, half of them not asking for yes or no."""
    binary = {kind for kind, _ in pairs} - {kind for kind, answer in pairs if answer != "yes/no"}
    ranked = [kind for kind, _ in sizes.most_common()]
    closed = [kind for kind in ranked if kind in binary][: _PANELS // 2]
    return [*closed, *(kind for kind in ranked if kind not in binary)][:_PANELS]


def _stack(axes: Axes, names: Sequence[str], counts: Sequence[Mapping[str, int]]) -> None:
    shares = [{a: 100 * n / sum(bar.values()) for a, n in bar.items()} for bar in counts]
    weight = Counter(shares[0]) + Counter(shares[1])  # in the training and the test set
    shown = sorted(dict(weight.most_common(len(_PALETTE))), key=lambda a: -shares[0].get(a, 0))
    places, left = np.arange(len(names)), np.zeros(len(names))
    # "red" drawn in blue would mislead.
    colours = [f"xkcd:{answer}".replace("gray", "grey") for answer in shown]
    palette = colours if all(colour in XKCD_COLORS for colour in colours) else _PALETTE
    for answer, colour in zip(shown, palette, strict=False):
        widths = np.array([bar.get(answer, 0) for bar in shares])
        axes.barh(
            places, widths, left=left, color=colour, edgecolor="0.8", label=answer or "(empty)"
        )
        left = left + widths
    if (rest := np.array([sum(bar.values()) for bar in shares]) - left).max() > 1e-6:
        axes.barh(places, rest, left=left, color="0.85", label="others")
    axes.axhline(1.5, color="0.3", linewidth=0.6)
    axes.set_yticks(places, names)
    axes.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5), xlabel="share of the answers (%)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handlelength=1)
