"""Whether de-biasing helped, and the result in words."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from debiaskit.harness import Output, method_label, text_table
from debiaskit_tools._input.collection import some
from debiaskit_tools._input.dataset import Dataset
from debiaskit_tools._learning.scores import FEW, Scores, name_group

_DRAWS, _MOST_ROWS = 2000, 30


def verdict(dataset: Dataset, plain: Scores, debiased: Scores) -> dict[str, Any]:
    kind = "group" if dataset.groups else "class"
    before, after = plain.worst.accuracy, debiased.worst.accuracy
    low, high = gain_interval(dataset, plain, debiased)
    outcome = "helped" if low > 0 else "hurt" if high < 0 else "unclear"
    opening = {
        "helped": "De-biasing helped",
        "hurt": "De-biasing did not help, but did harm",
        "unclear": "De-biasing did not clearly help"
        if after > before
        else "De-biasing did not help",
    }[outcome]
    lines = [
        f"{opening}: the worst {kind} went from {before:.1f}% to {after:.1f}% (95% interval of "
        f"the change: {low:+.1f} to {high:+.1f}). Accuracy over all test images went from "
        f"{plain.metrics['accuracy']:.1f}% to {debiased.metrics['accuracy']:.1f}%."
    ]
    small = [f"{name_group(dataset, g)} has {g.size}" for g in debiased.groups if g.size < FEW]
    if small:
        lines.append(f"Too small to tell much, with under {FEW} test images: {some(small)}.")
    pairs = len(dataset.labels.names) * len(dataset.combined.names)
    if untested := pairs - len(debiased.groups):
        lines.append(f"Of {pairs} possible {kind} rows, {untested} have no test image at all.")
    if not dataset.groups:
        lines.append(
            "Without a group column, only classes can be compared. If the test images have the "
            "same shortcut as the training images, these figures cannot show it."
        )
    return {"outcome": outcome, "gain": after - before, "interval": [low, high], "text": lines}


def gain_interval(dataset: Dataset, plain: Scores, debiased: Scores) -> tuple[float, float]:
    """For the change in the worst accuracy: a paired bootstrap, drawn within each group.

    Half an image is added to each way of disagreeing, or a group of one would seem certain.
    """
    rows, generator = dataset.part("test"), np.random.default_rng(0)
    labels, values = dataset.labels.codes[rows], dataset.combined.codes[rows]
    outcomes = plain.right + 2 * debiased.right  # neither, plain alone, de-biased alone, both
    worst = np.ones((_DRAWS, 2))
    for group in plain.groups:
        own = outcomes[(labels == group.label) & (values == group.value)]
        counts = np.bincount(own, minlength=4) + np.array([0, 0.5, 0.5, 0])
        drawn = generator.multinomial(group.size, counts / counts.sum(), _DRAWS)
        worst = np.minimum(worst, (drawn[:, 1:3] + drawn[:, 3:]) / group.size)
    low, high = np.percentile(100 * (worst[:, 1] - worst[:, 0]), [2.5, 97.5])
    return float(low), float(high)


def describe_result(result: dict[str, Any], folder: Path) -> Output:
    def shown(accuracy: float, interval: list[float]) -> str:
        return f"{accuracy:5.1f} ({interval[0]:.0f} to {interval[1]:.0f})"

    groups, grouped = result["groups"], bool(result["data"]["groups"])
    worst = sorted(groups, key=lambda group: min(group["accuracy"], group["baseline"]))[:_MOST_ROWS]
    rows = [["class", *["group"] * grouped, "train", "test", "plain %", "de-biased %"]]
    for g in (group for group in groups if group in worst):
        figures = shown(g["baseline"], g["baseline_interval"]), shown(g["accuracy"], g["interval"])
        rows.append(
            [g["label"], *[g["group"]] * grouped, str(g["train"]), str(g["test"]), *figures]
        )
    metrics = [
        [k, f"{result['baseline'][k]:.1f}", f"{v:.1f}"] for k, v in result["metrics"].items()
    ]
    method = method_label(result["method"], result["bias"])
    how = f" over {', '.join(result['bias_columns'])}" if result["bias_columns"] else ""
    if len(tried := result["validation_worst_class"]) > 1:
        how += f", the best of {', '.join(map(method_label, tried))} on the validation split"
    hidden = (
        f" The {len(worst)} worst rows; result.json has all." if len(worst) < len(groups) else ""
    )
    parts = [
        f"Plain training against {method}{how}. Test images, with 95% intervals.{hidden}",
        text_table(rows),
        text_table([["metric", "plain", "de-biased"], *metrics]),
        *(textwrap.fill(line, 100) for line in result["verdict"]["text"]),
        f"The de-biased model is in {folder}.",
    ]
    return Output("\n\n".join(parts), result)
