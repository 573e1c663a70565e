"""The one training loop. Every stage of every method on every task runs here."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from debiaskit.harness._average import WeightAverage
from debiaskit.harness._checkpoint import Journal, load_checkpoint, save_checkpoint
from debiaskit.harness._errors import RunError
from debiaskit.harness._experiment import Experiment
from debiaskit.harness._interrupts import deferred_interrupts
from debiaskit.harness._progress import progress_bar
from debiaskit.harness._randomness import BatchOrder, derive_seed, seed_globally
from debiaskit.harness._ranks import Ranks
from debiaskit.harness._rates import rate_factor
from debiaskit.methods import Clock, Objective

_STEPS_BETWEEN_READS = 20  # reading a value makes the host wait for a GPU


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One stage, in full."""

    name: str
    order: BatchOrder
    epochs: int
    epoch_steps: int
    lr: float
    lr_schedule: str
    augment: bool
    checkpoint: Path
    ranks: Ranks
    average: WeightAverage | None = None


def run_stage(
    objective: Objective,
    experiment: Experiment[Any],
    plan: Plan,
    end_epoch: Callable[[Journal], None],
) -> Journal:
    """Train `objective`, from its checkpoint if there is one."""
    config, runtime, ranks = experiment.config, experiment.runtime, plan.ranks
    optimizer = experiment.optimizer([p for p in objective.parameters() if p.requires_grad])
    scaler = torch.GradScaler(runtime.device.type, enabled=runtime.precision == "fp16")
    journal = Journal()
    if plan.checkpoint.exists():
        journal = load_checkpoint(plan.checkpoint, objective, optimizer)
        scaler.load_state_dict(journal.scaler)

    last_step = int(min(plan.epochs * plan.epoch_steps, config.max_steps or math.inf))
    forward, saved_at = ranks.parallel(objective), time.monotonic()
    unread: list[dict[str, Tensor]] = []
    bar = progress_bar(plan.name, last_step, journal.step)
    with deferred_interrupts() as interrupted, bar as show_progress:
        while journal.step < last_step:
            clock = Clock(journal.step, plan.epoch_steps, plan.epochs)
            seed = derive_seed(config.seed, plan.name, clock.step)
            seed_globally(seed + (ranks.rank << 16), runtime.device)
            for group in optimizer.param_groups:
                group["lr"] = plan.lr * rate_factor(plan.lr_schedule, clock.step, clock.steps)

            objective.train()
            indices, later = plan.order[clock.step], range(clock.step + 1, last_step)
            batch = experiment.batch(ranks.share(indices), plan.augment)
            experiment.read_ahead(ranks.share(plan.order[step]) for step in later)
            with runtime.autocast(), ranks.splitting(len(indices)):
                loss, logits = forward(batch, clock)
            descend(ranks.weighted(loss, len(indices)), objective, optimizer, scaler, experiment)
            if plan.average:
                plan.average.update(clock.step)
            if clock.step == 0:
                ranks.require_same_state(objective, config.method)

            journal.step += 1
            values = {"loss": loss.detach(), **experiment.observe(batch, logits.detach())}
            unread.append({name: ranks.weighted(v, len(indices)) for name, v in values.items()})
            show_progress(journal.step)

            epoch_over = journal.step % plan.epoch_steps == 0 or journal.step == last_step
            overdue = ranks.first and time.monotonic() - saved_at >= config.checkpoint_seconds
            overdue, stopping = ranks.anywhere(overdue, interrupted.is_set())
            saving = epoch_over or overdue or stopping
            if saving or len(unread) == _STEPS_BETWEEN_READS:
                _read_values(unread, journal, plan)
            if saving:
                if not _finite(objective):
                    raise _divergence("the weights became NaN or infinite", journal.step, plan)
                if ranks.first:
                    if epoch_over:
                        end_epoch(journal)
                    journal.seconds += time.monotonic() - saved_at
                    journal.scaler, saved_at = scaler.state_dict(), time.monotonic()
                    save_checkpoint(plan.checkpoint, objective, optimizer, journal)
                ranks.follow_first(objective)
                if ranks.anywhere(interrupted.is_set())[0]:
                    raise KeyboardInterrupt
    return journal


def descend(
    loss: Tensor,
    objective: Objective,
    optimizer: torch.optim.Optimizer,
    scaler: torch.GradScaler,
    experiment: Experiment[Any],
) -> None:
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    if experiment.max_grad_norm:
        scaler.unscale_(optimizer)
        trained = [weights for group in optimizer.param_groups for weights in group["params"]]
        apart = set(objective.model.parameters()) if experiment.clips_apart else set()
        for part in ([w for w in trained if w in apart], [w for w in trained if w not in apart]):
            torch.nn.utils.clip_grad_norm_(part, experiment.max_grad_norm)
    scaler.step(optimizer)
    scaler.update()


def _read_values(unread: list[dict[str, Tensor]], journal: Journal, plan: Plan) -> None:
    """Move the latest steps' values into the journal, and stop at a loss that is not finite."""
    device = unread[0]["loss"].device
    scalars = [value.to(device).reshape(()) for values in unread for value in values.values()]
    numbers = iter(plan.ranks.mean(torch.stack(scalars).tolist()))  # one wait for them all
    for step, values in enumerate(unread, start=journal.step - len(unread) + 1):
        means = {name: next(numbers) for name in values}
        if not math.isfinite(loss := means["loss"]):
            raise _divergence(f"the loss became {'NaN' if math.isnan(loss) else loss}", step, plan)
        for name, value in means.items():
            journal.sums[name] = journal.sums.get(name, 0.0) + value
    unread.clear()


def _finite(objective: Objective) -> bool:
    return bool(torch.stack([w.isfinite().all() for w in objective.parameters()]).all())


def _divergence(what: str, step: int, plan: Plan) -> RunError:
    kept = f"The last good checkpoint is kept in {plan.checkpoint}"
    return RunError(
        f"{what} at step {step} of the {plan.name} stage. "
        f"{kept if plan.checkpoint.exists() else 'No checkpoint had been saved yet'}. "
        "Try a lower --lr or --precision fp32, in a new --out"
    )
