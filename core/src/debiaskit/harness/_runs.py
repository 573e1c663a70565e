"""A run from its settings to its result, and back from its folder."""

import json
import pkgutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor

from debiaskit.harness._checkpoint import load_model, read_tensors, save_model, with_prefix
from debiaskit.harness._environment import describe_environment
from debiaskit.harness._errors import UserError
from debiaskit.harness._experiment import Experiment
from debiaskit.harness._files import FORMAT, read_json, write_json
from debiaskit.harness._folder import (
    METRICS,
    MODEL,
    MODEL_NOTES,
    RESULT,
    checkpoint_path,
    claim,
    is_finished,
    read_result,
    require_shared,
    stored_settings,
)
from debiaskit.harness._launch import launch
from debiaskit.harness._output import Output, log
from debiaskit.harness._ranks import Ranks, joined
from debiaskit.harness._runtime import Runtime
from debiaskit.harness._session import Session
from debiaskit.harness._settings import Settings
from debiaskit.harness._summary import describe_result
from debiaskit.harness._task import Task
from debiaskit.harness._tensorboard import require_tensorboard
from debiaskit.methods import Network

_E = TypeVar("_E", bound=Experiment[Any])


@dataclass(frozen=True)
class FinishedRun(Generic[_E]):
    """A run folder, opened."""

    folder: Path
    result: dict[str, Any]
    experiment: _E
    model: Network
    """The saved model, in eval mode."""

    def history(self) -> list[dict[str, Any]]:
        """The lines of metrics.jsonl."""
        return list(map(json.loads, (self.folder / METRICS).read_bytes().splitlines()))

    def state(self, stage: str, prefix: str) -> dict[str, Tensor]:
        """Part of a stage's objective as it ended; empty if there is no such checkpoint or part."""
        path = checkpoint_path(self.folder, stage)
        if not path.exists():
            return {}
        return with_prefix(read_tensors(path, "restore it from a copy")[0], f"objective.{prefix}")


def on_this_machine(settings: Settings) -> tuple[Settings, Runtime]:
    """Settle "auto", so that a run is never resumed at another precision unnoticed."""
    config = settings.config
    runtime = Runtime.choose(config.device, config.precision, config.plain)
    config = replace(config, device=runtime.device.type, precision=runtime.precision)  # type: ignore[arg-type]
    return replace(settings, config=config), runtime


def train(settings: Settings) -> Output:
    settings, runtime = on_this_machine(settings)
    folder = settings.config.out or settings.default_folder
    if runtime.device.type == "cuda" and (place := launch()).size > 1:
        runtime = Runtime.choose(f"cuda:{place.local_rank}", runtime.precision, not runtime.tuned)
    runtime.activate(settings.config.threads)
    with joined(runtime.device) as ranks:
        if ranks.anywhere(is_finished(folder, settings))[0]:
            log(f"{folder} is already done")
        else:
            _train(settings, runtime, folder, ranks)
    return describe_result(read_result(folder)) if ranks.first else Output("", {})


def _train(settings: Settings, runtime: Runtime, folder: Path, ranks: Ranks) -> None:
    if settings.config.tensorboard:
        require_tensorboard()
    experiment = _experiment(settings, runtime)
    data, environment = experiment.describe_data(), describe_environment(runtime)
    if settings.method.uses_bias_labels:
        experiment.bias_labels()  # refuse before anything is written
    ranks.share(torch.arange(settings.config.batch_size))  # likewise
    with claim(folder, settings, data["fingerprint"]) if ranks.first else nullcontext():
        ranks.anywhere(True)  # waits for the claim
        require_shared(folder, data["fingerprint"])
        verb = "resuming" if any(folder.glob("checkpoint*")) else "training"
        about = f"{settings.config.preset} preset, {runtime.device}, {runtime.precision}"
        log(f"{verb} {folder}: {about}" + f", {ranks.size} processes" * (ranks.size > 1))
        session = Session(experiment, settings.method, folder, ranks)
        model = session.run()
        if not ranks.first:
            return
        result = _result(settings, session, _score(experiment, model))
        result |= {"data": data, "environment": environment | {"processes": ranks.size}}
        save_model(folder / MODEL, model)
        if notes := experiment.describe_model():
            write_json(folder / MODEL_NOTES, {"format": FORMAT, **notes})
        (folder / METRICS).touch()  # a method may have no epochs
        write_json(folder / RESULT, result)


def open_run(
    task: Task,
    folder: Path,
    data: Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    plain: bool = False,
) -> FinishedRun[Any]:
    """Load a finished run. This reads no data, and sets up the process as a command does.

    `plain` loads it into plain PyTorch layers, however it was trained.
    """
    result, settings = read_result(folder), stored_settings(task, folder / RESULT)
    config = settings.config
    if precision == "auto" and config.precision == "fp32":
        precision = "fp32"
    runtime = Runtime.choose(device, precision, plain or (config.plain and precision == "fp32"))
    runtime.activate()
    experiment = _experiment(replace(settings, config=replace(config, data=data)), runtime)
    if type(experiment).describe_model is not Experiment.describe_model:
        experiment.saved = read_json(folder / MODEL_NOTES)
    model = settings.method.build(experiment.new_model, experiment.num_classes).to(runtime.device)
    load_model(folder / MODEL, model)
    return FinishedRun(folder, result, experiment, model.eval())


class _AsksForRuns(Protocol):
    @property
    def runs(self) -> Sequence[Path]: ...
    @property
    def data(self) -> Path | None: ...
    @property
    def device(self) -> str: ...
    @property
    def precision(self) -> str: ...


def open_runs(task: Task, asked: _AsksForRuns) -> list[FinishedRun[Any]]:
    """The runs that a command names, each with the data that it was trained on."""
    if not asked.runs:
        raise UserError("name at least one finished run")
    runs = [open_run(task, path, asked.data, asked.device, asked.precision) for path in asked.runs]
    for run in runs:
        if run.experiment.describe_data()["fingerprint"] != run.result["data"]["fingerprint"]:
            raise UserError(f"{run.folder} was trained on other data; give the same --data")
    return runs


def evaluate(run: FinishedRun[Any]) -> Output:
    data = run.experiment.describe_data()
    if data["fingerprint"] != run.result["data"]["fingerprint"]:
        log(f"warning: this is not the data that {run.folder} was trained and scored on")
    environment = describe_environment(run.experiment.runtime)
    scores = _score(run.experiment, run.model)
    return describe_result(run.result | scores | {"data": data, "environment": environment})


def _experiment(settings: Settings, runtime: Runtime) -> Experiment[Any]:
    return pkgutil.resolve_name(settings.task.experiment)(settings.config, runtime)


def _score(experiment: Experiment[Any], model: Network) -> dict[str, Any]:
    """The result's `metrics`, and its `breakdowns` if the task has any."""
    with torch.no_grad(), experiment.runtime.autocast():
        figures = experiment.evaluate(model, final=True)
    scores: dict[str, Any] = {"metrics": {}}
    for name, value in figures.items():
        by, dot, part = name.partition(".")
        if dot:
            scores.setdefault("breakdowns", {}).setdefault(by, {})[part] = value
        else:
            scores["metrics"][name] = value
    return scores


def _result(settings: Settings, session: Session, scores: dict[str, Any]) -> dict[str, Any]:
    record, headline = settings.record(), settings.task.headline
    scored = [line for line in session.history if headline in line.get("metrics", ())]
    best = max(scored, key=lambda line: line["metrics"][headline], default=None)
    return {
        "format": FORMAT,
        "task": settings.task.name,
        **{name: record[name] for name in ("dataset", "preset", "method", "bias", "seed")},
        "supervision": settings.supervision,
        "selection": "last",
        **scores,
        "oracle": {"epoch": best["epoch"], headline: best["metrics"][headline]} if best else {},
        "mining": session.rankings,
        "seconds": round(sum(journal.seconds for journal in session.journals.values()), 1),
        "config": record,
    }
