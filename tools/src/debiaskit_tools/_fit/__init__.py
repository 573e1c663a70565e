"""The `fit` verb."""

import shutil
import time
from dataclasses import asdict, replace
from typing import Any

from debiaskit.harness import Output, UserError, log
from debiaskit.harness.files import read_json, write_json
from debiaskit.harness.training import describe_environment
from debiaskit.methods.erm import ERM
from debiaskit_tools._fit.choice import best_candidate, groups_to_use
from debiaskit_tools._fit.verdict import describe_result, verdict
from debiaskit_tools._image_commands import Fit
from debiaskit_tools._learning.classifier import save
from debiaskit_tools._learning.scores import describe_group, score
from debiaskit_tools._learning.study import Study
from debiaskit_tools._learning.training import Lesson
from debiaskit_tools._output_folder import check_output, holding

# The fingerprint of the data stands for the input and its columns.
_SETTINGS = ("method", "finetune", "epochs", "seed")


def fit(asked: Fit) -> Output:
    check_output(asked.out, "fit")
    started = time.monotonic()
    study = Study.open(asked, asked.finetune)
    study = replace(study, dataset=groups_to_use(study.dataset, asked.method))
    config = {name: value for name, value in asdict(asked).items() if name in _SETTINGS}
    config |= {"backbone": study.recipe.architecture, "size": study.recipe.size}
    header = {"format": 1, "task": "fit", "fingerprint": study.fingerprint(), "config": config}
    with holding(asked.out, "fit"):
        if (asked.out / "config.json").exists():
            _require_same(read_json(asked.out / "config.json", *header), header, asked)
        write_json(asked.out / "config.json", header)
        if (asked.out / "result.json").exists():
            log(f"{asked.out} is already done")
        else:
            result = _train(study, asked) | {"config": config}
            result["seconds"] = round(time.monotonic() - started, 1)
            write_json(asked.out / "result.json", result)
            shutil.rmtree(asked.out / "checkpoints")
    return describe_result(read_json(asked.out / "result.json"), asked.out)


def _require_same(there: dict[str, Any], here: dict[str, Any], asked: Fit) -> None:
    changed = [f"--{k}" for k, value in here["config"].items() if there["config"].get(k) != value]
    if changed or there["fingerprint"] != here["fingerprint"]:
        other = f"another {' and '.join(changed)}" if changed else "other images, labels or groups"
        raise UserError(f"--out {asked.out} holds a fit with {other}; name another folder")


def _train(study: Study, asked: Fit) -> dict[str, Any]:
    dataset, test = study.dataset, study.dataset.part("test")
    best, validation = best_candidate(study, asked)
    log("training the plain model")
    lesson = Lesson(study, dataset.part("train"), ERM(), asked.seed, asked.epochs)
    models = lesson.train(asked.out / "checkpoints/erm"), best.model
    plain, debiased = (
        score(dataset, lesson.probabilities(m, test).argmax(1).numpy()) for m in models
    )
    if not asked.finetune:
        best.model.backbone = study.backbone
    save(best.model, asked.out)

    groups = [
        describe_group(dataset, own)
        | {"baseline": other.accuracy, "baseline_interval": list(other.interval)}
        for own, other in zip(debiased.groups, plain.groups, strict=True)
    ]
    return {
        "format": 1,
        "task": "fit",
        "dataset": asked.input.resolve().name,
        "preset": "finetune" if asked.finetune else "frozen",
        **best.describe(),
        "seed": asked.seed,
        "selection": "validation" if len(validation) > 1 else "last",
        "metrics": debiased.metrics,
        "baseline": plain.metrics,
        "groups": groups,
        "verdict": verdict(dataset, plain, debiased),
        "validation_worst_class": validation,
        "notes": dataset.collection.notes.lines,
        "data": lesson.describe_data(),
        "environment": describe_environment(study.runtime),
    }
