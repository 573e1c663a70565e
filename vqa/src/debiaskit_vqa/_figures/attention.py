"""GGD's Figs. 6 to 8: where each run looks, and its five best answers."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from debiaskit.harness import UserError
from debiaskit.harness.figures import COLOURS, panel_grid, strip
from debiaskit.harness.vision import find_images, read_image
from debiaskit_vqa._data.records import Example, image_id
from debiaskit_vqa._figures.labels import Run, footer, label

_ROWS, _CANDIDATES, _BOXES = 4, 500, 3


def draw_attention(runs: list[Run], ids: Sequence[int], folder: Path | None) -> Figure:
    splits = runs[0].experiment.splits
    examples = _named(splits.test, ids) if ids else _disputed(runs)
    if folder and not folder.is_dir():
        raise UserError(f"--images {folder} is not a folder")
    folder = folder or splits.pictures
    pictures = {image_id(path.stem): path for path in find_images([folder] if folder else [])}

    notes = [*map(footer, runs), "Boxes: the most attended regions. Green: the majority's answer."]
    figure, panels = panel_grid(len(examples), 2 * len(runs), (1.8, 1.9), notes)
    questions = [question for question, _ in examples]
    for column, run in enumerate(runs):
        answers = run.experiment.answer(run.model, questions)
        panels[0, 2 * column].set_title(label(run), loc="left", fontweight="bold")
        for row, (question, annotation) in enumerate(examples):
            looked, said = panels[row, 2 * column : 2 * column + 2]
            boxes = splits.store.boxes(splits.store.rows([question.image], "the test set")[0])
            _boxes(looked, pictures.get(question.image), boxes, answers.attention[row].numpy())
            names = [run.experiment.vocabulary.answers[n] for n in answers.best[row].tolist()]
            _best(said, names, answers.scores[row].tolist(), annotation.majority)
            panels[row, 0].set_ylabel(textwrap.fill(question.text, 24))
    return figure


def _named(test: Sequence[Example], ids: Sequence[int]) -> list[Example]:
    by_id = {example.question.id: example for example in test}
    if absent := [number for number in ids if number not in by_id]:
        raise UserError(f"--question-ids {absent[0]} is not in the test set")
    return [by_id[number] for number in ids]


def _disputed(runs: Sequence[Run]) -> list[Example]:
    """Drawn at random, whoever is right, with those that the runs answer differently first."""
    test = runs[0].experiment.splits.test
    drawn = [test[n] for n in np.random.default_rng(0).permutation(len(test))[:_CANDIDATES]]
    questions = [question for question, _ in drawn]
    said = [r.experiment.answer(r.model, questions).texts(r.experiment.vocabulary) for r in runs]
    agreed = [len(set(answers)) == 1 for answers in zip(*said, strict=True)]
    return [drawn[n] for n in np.argsort(agreed, kind="stable")[:_ROWS]]


def _boxes(axes: Axes, picture: Path | None, boxes: NDArray[Any], weights: NDArray[Any]) -> None:
    strip(axes)
    image = read_image(picture) if picture else None
    width, height = image.size if image else np.maximum(boxes[:, 2:].max(0), 1)
    axes.imshow(image or np.full((1, 1, 3), 0.6), extent=(0, width, height, 0))
    for region in np.argsort(-weights[: len(boxes)])[:_BOXES][::-1]:
        (left, top, right, bottom), weight = boxes[region], weights[region]
        if weight >= 0.1 * weights.max():
            for colour, line in (("white", 2.5), ("black", 1)):
                outline = Rectangle((left, top), right - left, bottom - top, fill=False)
                axes.add_patch(outline).set(edgecolor=colour, linewidth=line + 2 * weight)
            tag = {"facecolor": "black", "pad": 1, "linewidth": 0}
            axes.text(left, top, f"{weight:.2f}", color="white", size=6.5, va="top", bbox=tag)


def _best(axes: Axes, names: Sequence[str], scores: Sequence[float], right: str) -> None:
    colours = [COLOURS[2] if name == right else "0.65" for name in names]
    axes.barh(range(len(names)), scores, color=colours)
    axes.set_yticks(range(len(names)), [textwrap.shorten(name, 18) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.tick_params(labelsize=8)
