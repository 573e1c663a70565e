"""The `Trainer` that methods are given: it joins a task, a run folder and the loop."""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from debiaskit.chi2 import ranking_quality
from debiaskit.harness._average import WeightAverage
from debiaskit.harness._checkpoint import Journal
from debiaskit.harness._experiment import Experiment
from debiaskit.harness._files import write_text
from debiaskit.harness._folder import METRICS, checkpoint_path
from debiaskit.harness._loop import Plan, run_stage
from debiaskit.harness._output import log
from debiaskit.harness._randomness import BatchOrder, derive_seed, seed_globally
from debiaskit.harness._ranks import Ranks
from debiaskit.harness._tensorboard import log_epoch
from debiaskit.methods import Batch, Method, Network, Objective, Sampler, Stage

_MAIN = "main"


class Session:
    """Trains one method on one experiment, keeping its checkpoints in `folder`."""

    def __init__(
        self, experiment: Experiment[Any], method: Method, folder: Path, ranks: Ranks | None = None
    ) -> None:
        self._experiment, self._method, self._folder = experiment, method, folder
        self._ranks = ranks or Ranks()
        self.journals: dict[str, Journal] = {}
        self.rankings: dict[str, dict[str, float]] = {}

    def run(self) -> Network:
        """Return the trained model, in eval mode."""
        self._reseed("start")
        model = self._method.build(self.new_model, self.num_classes)
        model.to(self._experiment.runtime.device)
        if self._experiment.config.compile:
            body = "embed" if type(model).parts is Network.parts else "parts"
            setattr(model, body, torch.compile(getattr(model, body)))
        self._method.train(model, self)
        return model.eval()

    @property
    def history(self) -> list[dict[str, Any]]:
        """A record for each epoch of the stages finished so far."""
        return [record for journal in self.journals.values() for record in journal.history]

    @property
    def targets(self) -> Tensor:
        return self._experiment.targets

    @property
    def num_classes(self) -> int:
        return self._experiment.num_classes

    def new_model(self) -> Network:
        return self._experiment.new_model()

    def new_bias_models(self) -> list[Network]:
        if not self._method.uses_bias_models:
            raise TypeError("a method that asks for bias models must set uses_bias_models")
        return self._experiment.new_bias_models()

    def bias_labels(self) -> Tensor:
        if not self._method.uses_bias_labels:
            raise TypeError("a method that asks for bias labels must set uses_bias_labels")
        return self._experiment.bias_labels()

    def batches(self, indices: Tensor | None = None) -> Iterator[Batch]:
        indices = torch.arange(len(self.targets)) if indices is None else indices
        for part in indices.split(self._experiment.config.batch_size):
            yield self._experiment.batch(part, augment=False)

    def report_ranking(self, name: str, scores: Tensor) -> None:
        conflicting = self._experiment.conflicting()
        if conflicting is not None and conflicting.any():
            self.rankings[name] = ranking_quality(scores.cpu(), conflicting)

    def fit(
        self, objective: Objective, sampler: Sampler | None = None, stage: Stage | None = None
    ) -> None:
        plan = self._plan(
            stage or Stage(name=_MAIN, epochs=self._experiment.config.epochs), sampler
        )
        objective.to(self._experiment.runtime.device)
        if plan.name == _MAIN and (decay := self._experiment.average_decay):
            plan = replace(plan, average=WeightAverage(objective.model, decay))
            objective.add_module("average", plan.average)  # so that it is checkpointed
        end_epoch = partial(self._end_epoch, objective, plan)
        self.journals[plan.name] = run_stage(objective, self._experiment, plan, end_epoch)
        if plan.average:
            plan.average.swap()
        objective.eval()
        self._reseed(f"after {plan.name}")  # the same, whether the stage ran or was loaded

    def _plan(self, stage: Stage, sampler: Sampler | None) -> Plan:
        config, main = self._experiment.config, stage.name == _MAIN
        batch_size = stage.batch_size or config.batch_size
        seed, lengths = derive_seed(config.seed, stage.name), self._experiment.lengths()
        order = BatchOrder(len(self.targets), batch_size, sampler, seed, lengths)
        return Plan(
            name=stage.name,
            order=order,
            epochs=stage.epochs,
            epoch_steps=stage.epoch_steps or config.epoch_steps or order.steps_per_pass,
            lr=stage.lr or config.lr,
            lr_schedule=config.lr_schedule if main else "constant",
            augment=main,
            checkpoint=checkpoint_path(self._folder, stage.name),
            ranks=self._ranks,
        )

    def _end_epoch(self, objective: Objective, plan: Plan, journal: Journal) -> None:
        epoch, steps_before = divmod(journal.step - 1, plan.epoch_steps)
        record: dict[str, Any] = {"stage": plan.name, "epoch": epoch + 1, "step": journal.step}
        record["train"] = {name: total / (steps_before + 1) for name, total in journal.sums.items()}
        config = self._experiment.config
        last = epoch + 1 == plan.epochs or journal.step == config.max_steps
        objective.eval()
        with torch.no_grad(), self._experiment.runtime.autocast():
            objective.end_epoch(self, epoch)
            if plan.name == _MAIN and (last or (epoch + 1) % config.score_every == 0):
                with plan.average.in_place() if plan.average else nullcontext():
                    record["metrics"] = self._experiment.evaluate(objective.model, final=False)
        journal.history.append(record)
        journal.sums = {}

        # Rewritten whole, so that an epoch repeated after a crash is listed once.
        lines = [json.dumps(line) + "\n" for line in (*self.history, *journal.history)]
        write_text(self._folder / METRICS, "".join(lines))
        if config.tensorboard:
            log_epoch(self._folder, record)
        scores = "".join(f", {k} {value:.2f}" for k, value in record.get("metrics", {}).items())
        where = "" if plan.name == _MAIN else f"{plan.name} "
        log(f"{where}epoch {epoch + 1}/{plan.epochs}: loss {record['train']['loss']:.4f}{scores}")

    def _reseed(self, moment: str) -> None:
        experiment = self._experiment
        seed_globally(derive_seed(experiment.config.seed, moment), experiment.runtime.device)
