"""The `audit` verb."""

import tempfile
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from debiaskit.harness import Output, log
from debiaskit.harness.files import write_json
from debiaskit.methods.erm import ERM
from debiaskit_tools._audit.advice import advise
from debiaskit_tools._audit.duplicates import find_duplicates
from debiaskit_tools._audit.page import write_page
from debiaskit_tools._audit.predictors import rank_columns
from debiaskit_tools._audit.typicality import chi_scores
from debiaskit_tools._csv import write_csv
from debiaskit_tools._image_commands import Audit
from debiaskit_tools._learning.scores import describe_group, score
from debiaskit_tools._learning.study import Study
from debiaskit_tools._learning.training import Lesson
from debiaskit_tools._output_folder import check_output, holding


def audit(asked: Audit) -> Output:
    check_output(asked.out, "audit")
    study = Study.open(asked)
    dataset, items = study.dataset, study.dataset.collection.items
    with tempfile.TemporaryDirectory() as scratch:
        log("training a plain model, and watching which images it learns last")
        lesson = Lesson(study, dataset.part("train"), ERM(), asked.seed)
        model = lesson.train(Path(scratch, "plain"))
        scores = chi_scores(study, asked.seed, Path(scratch))
    predicted = lesson.probabilities(model, np.arange(len(items))).argmax(1).numpy()
    plain = score(dataset, predicted[dataset.part("test")])
    twins = find_duplicates(study.thumbnails, dataset.splits)

    found: dict[str, Any] = {
        "dataset": asked.input.resolve().name,
        "backbone": study.recipe.architecture,
        "data": lesson.describe_data(),
        "notes": dataset.collection.notes.lines,
        "columns": rank_columns(dataset),
        "metrics": plain.metrics,
        "groups": [describe_group(dataset, group) for group in plain.groups],
        "duplicates": len(twins),
    }
    found["advice"], found["command"] = advise(asked, dataset, plain, found)
    rows: list[list[object]] = [
        ["path", "label", "split", "score", "plain_prediction", "duplicate_of", *dataset.groups]
    ]
    for n in np.argsort(-scores, kind="stable").tolist():
        own = [items[n].name, items[n].label, dataset.splits[n], f"{scores[n]:.4f}"]
        twin = items[twins[n]].name if n in twins else ""
        values = (coded.names[coded.codes[n]] for coded in dataset.groups.values())
        rows.append([*own, dataset.labels.names[predicted[n]], twin, *values])

    report, table = asked.out / "report.html", asked.out / "scores.csv"
    with holding(asked.out, "audit"):
        write_json(asked.out / "config.json", {"format": 1, "task": "audit"})
        write_csv(table, rows)
        write_page(report, found, dataset, scores, twins)
    lines = [*(textwrap.fill(line, 100) for line in found["advice"]), f"    {found['command']}"]
    lines.append(f"Open {report} in a browser. {table} has a score for each image.")
    return Output("\n\n".join(lines), {"report": str(report), "scores": str(table), **found})
