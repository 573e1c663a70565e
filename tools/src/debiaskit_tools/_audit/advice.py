"""What to do next, in plain words."""

import shlex
from typing import Any

from debiaskit_tools._image_commands import Audit
from debiaskit_tools._input.collection import some
from debiaskit_tools._input.dataset import Dataset
from debiaskit_tools._learning.scores import FEW, Scores, explain_fixed, name_group

_STRONG = 0.2  # of the way from chance to certainty
_PASSED_ON = ("path", "label", "split", "sheet", "backbone", "size", "seed")


def advise(
    asked: Audit, dataset: Dataset, plain: Scores, found: dict[str, Any]
) -> tuple[list[str], str]:
    """The advice, and the command that it ends on."""
    lines, fixing = [], list(filter(dataset.fixes_label, dataset.groups))
    if found["duplicates"]:
        lines.append(
            f"{found['duplicates']:,} validation or test image(s) look the same as one in another "
            "split, which flatters every score. Remove them first; scores.csv names them."
        )
    lines += [f"{explain_fixed(column)}." for column in fixing]
    strong = [c for c in found["columns"] if c["strength"] >= _STRONG and c["column"] not in fixing]
    for column in (column for column in strong if column["is_group"]):
        lines.append(
            f"{column['column']} is a possible shortcut: by itself it gives the class "
            f"{column['accuracy']:.0f}% of the time, where chance is {column['chance']:.0f}%."
        )
    if others := [column["column"] for column in strong if not column["is_group"]]:
        lines.append(
            f"These columns also predict the label: {some(others)}. If one of them can be seen in "
            "the images but should not decide, give it with --group."
        )
    lines.append(_weakest(dataset, plain))
    if small := [name_group(dataset, group) for group in plain.groups if group.size < FEW]:
        lines.append(
            f"With under {FEW} test images, these say little: {some(small)}. Collect more."
        )
    if not dataset.groups:
        lines.append(
            "Compare each class's most and least typical images. If they differ in something that "
            "should not matter, such as the background, that is the shortcut. Noting it for each "
            "image in a table, as a group column, helps most."
        )
    lines.append("Correct any wrong labels among the least typical images, and then run:")

    words = ["debiaskit", "fit", str(asked.input), "--out", f"{asked.out.resolve().name}-model"]
    for name in _PASSED_ON:
        if (value := getattr(asked, name)) != getattr(Audit, name):
            words.append(f"--{name}={value}")
    words += [f"--group={name}" for name in dataset.groups if name not in fixing]
    return lines, shlex.join(words + ["--no-guess-groups"] * (not asked.guess_groups))


def _weakest(dataset: Dataset, plain: Scores) -> str:
    worst, overall = plain.worst, plain.metrics["accuracy"]
    kind, (low, high) = "group" if dataset.groups else "class", worst.interval
    opening = f"A plain model gets {overall:.0f}% of the test images right"
    if high >= overall:
        return f"{opening}, and no {kind} is clearly worse."
    return (
        f"{opening}, but only {worst.accuracy:.0f}% ({low:.0f} to {high:.0f}) of the {kind} "
        f"{name_group(dataset, worst)}."
    )
