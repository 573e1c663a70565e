"""A finished run, opened from its folder."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from torch import Tensor

from debiaskit.harness._checkpoint import load_model, read_tensors, with_prefix
from debiaskit.harness._environment import describe_environment
from debiaskit.harness._errors import UserError
from debiaskit.harness._experiment import Experiment, final_scores, new_experiment
from debiaskit.harness._files import read_json
from debiaskit.harness._folder import (
    METRICS,
    MODEL,
    MODEL_NOTES,
    RESULT,
    checkpoint_path,
    read_result,
    stored_settings,
)
from debiaskit.harness._output import Output, log
from debiaskit.harness._runtime import Runtime
from debiaskit.harness._summary import describe_result
from debiaskit.harness._task import Task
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
    experiment = new_experiment(replace(settings, config=replace(config, data=data)), runtime)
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
    scores = final_scores(run.experiment, run.model)
    return describe_result(run.result | scores | {"data": data, "environment": environment})
