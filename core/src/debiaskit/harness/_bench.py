"""Times training steps against each other."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from debiaskit.harness._allocator import keep_freed_memory
from debiaskit.harness._experiment import Experiment
from debiaskit.harness._loop import descend
from debiaskit.harness._progress import progress_bar
from debiaskit.harness._randomness import BatchOrder
from debiaskit.harness._session import Session
from debiaskit.methods import Clock, Method, Objective, Sampler, Stage


class Contender(NamedTuple):
    """A step to time, and whether it runs with the tuned memory allocator."""

    step: Callable[[], None]
    keeps_memory: bool


class _Rehearsal(Session):
    """Lets a method set up its objective, and trains nothing."""

    objective: Objective

    def fit(
        self, objective: Objective, sampler: Sampler | None = None, stage: Stage | None = None
    ) -> None:
        self.objective = objective


def training_step(experiment: Experiment[Any], method: Method) -> Contender:
    """A whole step of a one-stage method, from building the batch to updating the weights."""
    rehearsal = _Rehearsal(experiment, method, Path())
    rehearsal.run()
    runtime, objective = experiment.runtime, rehearsal.objective.train()
    optimizer = experiment.optimizer(objective.parameters())
    size, batch_size = len(experiment.targets), experiment.config.batch_size
    order = BatchOrder(size, batch_size, None, seed=0, lengths=experiment.lengths())
    numbers, scaler = itertools.count(), torch.GradScaler(runtime.device.type, enabled=False)

    def step() -> None:
        batch = experiment.batch(order[number := next(numbers)], augment=True)
        experiment.read_ahead(order[n] for n in itertools.count(number + 1))
        with runtime.autocast():
            loss = objective(batch, Clock(0, 1, 1)).loss
        descend(loss, objective, optimizer, scaler, experiment)
        if runtime.device.type != "cpu":
            torch.accelerator.synchronize()

    return Contender(step, runtime.tuned)


def time_interleaved(
    contenders: Mapping[str, Contender], rounds: int, steps: int = 2
) -> dict[str, float]:
    """Median milliseconds a step. Contenders take turns, so that noise hits all of them alike.

    Each turn starts with an untimed step, which warms the caches and the allocator.
    """
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with progress_bar("timing", rounds) as show_progress:
        for finished in range(1, rounds + 1):
            for name, (step, keeps_memory) in contenders.items():
                keep_freed_memory(keeps_memory)
                step()
                for _ in range(steps):
                    started = time.perf_counter()
                    step()
                    times[name].append(1000 * (time.perf_counter() - started))
            show_progress(finished)
    return {name: statistics.median(values) for name, values in times.items()}


def time_epoch(contenders: Mapping[str, Contender], rounds: int, steps: int) -> dict[str, float]:
    """Seconds for `steps` steps that differ in cost, shared out over `rounds` turns each."""
    seconds = dict.fromkeys(contenders, 0.0)
    for step, _ in contenders.values():
        step()
    with progress_bar("timing", rounds) as show_progress:
        for turn in range(rounds):
            for name, (step, keeps_memory) in contenders.items():
                keep_freed_memory(keeps_memory)
                started = time.perf_counter()
                for _ in range(turn, steps, rounds):
                    step()
                seconds[name] += time.perf_counter() - started
            show_progress(turn + 1)
    return seconds
