"""Accuracy by group, or by class where there are no bias labels."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from debiaskit.harness.figures import COLOURS, name_of, panel_grid
from debiaskit_celeba_nico._figures.common import Run, source

_MOST = 24  # NICO has 188


def by_group(runs: list[Run]) -> Figure:
    first = runs[0].result["breakdowns"]
    by = "group" if "group" in first else "class"
    names = list(first[by])
    footer = ["Lines: 95% intervals", *map(source, runs)]
    if len(names) > _MOST:
        footer.insert(
            0, f"The {_MOST} of {len(names)} groups on which {name_of(runs[0])} does worst"
        )
        names = sorted(names, key=first[by].get)[:_MOST]
    height = len(names) * (0.2 + 0.11 * len(runs)) + 0.6
    figure, ((axes,),) = panel_grid(1, 1, (7.0, height), footer)
    styles = itertools.cycle(itertools.product("osD^", COLOURS))
    for place, (run, (marker, colour)) in enumerate(zip(runs, styles, strict=False)):
        found = run.result["breakdowns"]
        value, low, high = ([found[by + end][n] for n in names] for end in ("", "_low", "_high"))
        rows = np.arange(len(names)) + 0.7 * ((place + 0.5) / len(runs) - 0.5)
        axes.hlines(rows, low, high, colour, linewidth=1.2)
        axes.plot(
            value, rows, marker, color=colour, markersize=4, label=name_of(run), clip_on=False
        )
    labels = [f"{name}\nn = {first[f'{by}_size'][name]:,.0f}" for name in names]
    axes.set_yticks(range(len(names)), labels, parse_math=False)
    axes.hlines(np.arange(len(names) - 1) + 0.5, 0, 100, "0.9", linewidth=0.8)
    axes.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5), xlabel="accuracy (%)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
