"""The `figures` verb."""

from functools import partial

import matplotlib as mpl

from debiaskit.harness import Output, UserError
from debiaskit.harness.figures import Drawing, draw_figures
from debiaskit.harness.training import open_runs
from debiaskit_vqa._commands import Figures
from debiaskit_vqa._config import GGD
from debiaskit_vqa._figures.answers import draw_answers
from debiaskit_vqa._figures.attention import draw_attention
from debiaskit_vqa._figures.pseudo_labels import draw_pseudo_labels
from debiaskit_vqa._task import TASK


def draw_all(asked: Figures) -> Output:
    runs = open_runs(TASK, asked)
    if len({run.result["data"]["fingerprint"] for run in runs}) > 1:
        raise UserError("these runs were trained on different data; draw them apart")
    catalogue = {
        "answers": Drawing(partial(draw_answers, types=asked.question_types)),
        "pseudo-labels": Drawing(
            partial(draw_pseudo_labels, types=asked.question_types),
            "a GGD run",
            lambda run: run.result["method"] in GGD,
        ),
        "attention": Drawing(
            partial(draw_attention, ids=asked.question_ids, folder=asked.images),
            "a run that looks at the image",
            lambda run: run.result["method"] != "blind",
        ),
    }
    with mpl.rc_context({"text.parse_math": False}):  # questions have dollar signs
        return draw_figures(catalogue, runs, asked.only, asked.out)
