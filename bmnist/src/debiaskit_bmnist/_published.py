"""The papers' figures: the means of published.csv."""

import csv
import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

from debiaskit.harness import Row


def published(table: str, row: Row, settings: Mapping[str, Any]) -> Mapping[str, str]:
    """What that table prints for this run; nothing if the paper's experiment is another."""
    model = "resnet18" if table in ("ggd-1", "ggd-2") else "simplenet-7k"
    # It is unclear which colouring the χ² paper used, so its figures stand beside both.
    other_data = "colored-mnist" if table.startswith("ggd") else "mnist"
    if settings["model"] != model or settings["dataset"] == other_data:
        return {}
    name = row.key or " ".join(filter(None, (settings["method"], settings["bias"])))
    rho = "original" if settings["dataset"] == "mnist" else str(settings["rho"])
    return _figures().get((table, name, rho), {})


@functools.cache
def _figures() -> dict[tuple[str, str, str], dict[str, str]]:
    text = resources.files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    figures = {}
    for line in csv.DictReader(text.splitlines()):
        key = (line.pop("table"), line.pop("row"), line.pop("rho"))
        figures[key] = {heading: figure for heading, figure in line.items() if figure}
    return figures
