"""A panel of stacked bars for each question type."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import XKCD_COLORS
from matplotlib.figure import Figure

from debiaskit.harness import UserError
from debiaskit.harness.figures import COLOURS, panel_grid
from debiaskit_vqa._data.records import Example
from debiaskit_vqa._figures.labels import Run, footer

Bar = tuple[str, Mapping[tuple[str, str], float]]
"""A name, and how much each (question type, answer) has."""

_PANELS = 4
_PALETTE = (*COLOURS, "#F0E442", "#8C6BB1")


def choose_types(examples: Sequence[Example], asked: Sequence[str]) -> Sequence[str]:
    """Those asked for, or the commonest, half of them not answered by yes or no."""
    sizes = Counter(annotation.question_type for _, annotation in examples)
    if absent := [kind for kind in asked if kind not in sizes]:
        raise UserError(
            f"--question-types {absent[0]!r} is not in the data; choose from: "
            + ", ".join(sorted(sizes))
        )
    closed = Counter(a.question_type for _, a in examples if a.answer_type == "yes/no")
    ranked = [kind for kind, _ in sizes.most_common()]
    binary = [kind for kind in ranked if 2 * closed[kind] > sizes[kind]]
    return asked or [*binary[: _PANELS // 2], *(k for k in ranked if k not in binary)][:_PANELS]


def draw_bars(
    runs: Sequence[Run], types: Sequence[str], of_data: Sequence[Bar], of_runs: Sequence[Bar]
) -> Figure:
    bars, columns = [*of_data, *of_runs], min(2, len(types))
    size = (4.6, 0.3 * len(bars) + 0.9)
    figure, panels = panel_grid(-(-len(types) // columns), columns, size, map(footer, runs))
    for axes, kind in zip(panels.flat, types, strict=False):
        amounts = [{a: n for (k, a), n in pairs.items() if k == kind and n} for _, pairs in bars]
        _stack(axes, amounts, len(of_data))
        axes.set_yticks(range(len(bars)), [name for name, _ in bars])
        axes.set_title(f"“{kind} …”")
    for axes in panels.flat[len(types) :]:
        axes.set_visible(False)
    return figure


def _stack(axes: Axes, amounts: Sequence[Mapping[str, float]], of_data: int) -> None:
    shares = [{a: 100 * n / sum(bar.values()) for a, n in bar.items()} for bar in amounts]
    answers = sorted({answer for bar in shares for answer in bar})
    largest = sorted(answers, key=lambda a: -sum(bar.get(a, 0) for bar in shares[:of_data]))
    shown = sorted(largest[: len(_PALETTE)], key=lambda answer: -shares[0].get(answer, 0))
    # "red" drawn in blue would mislead.
    named = [f"xkcd:{answer}".replace("gray", "grey") for answer in shown]
    palette = named if all(colour in XKCD_COLORS for colour in named) else _PALETTE
    places, left = np.arange(len(shares)), np.zeros(len(shares))
    for answer, colour in zip(shown, palette, strict=False):
        widths = np.array([bar.get(answer, 0) for bar in shares])
        axes.barh(
            places, widths, left=left, color=colour, edgecolor="0.8", label=answer or "(empty)"
        )
        left = left + widths
    if (rest := np.array([sum(bar.values()) for bar in shares]) - left).max() > 1e-6:
        axes.barh(places, rest, left=left, color="0.85", label="others")
    axes.axhline(of_data - 0.5, color="0.3", linewidth=0.6)
    axes.set(xlim=(0, 100), ylim=(len(shares) - 0.5, -0.5), xlabel="share of the answers (%)")
    if shown:
        axes.legend(
            loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handlelength=1, labelspacing=0.2
        )
