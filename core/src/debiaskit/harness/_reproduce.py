"""Trains a table's runs and sets their results beside the paper's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from debiaskit.harness._errors import RunError, UserError
from debiaskit.harness._folder import is_finished, read_result
from debiaskit.harness._jobs import share_hardware, train_all
from debiaskit.harness._output import Output, log, text_table
from debiaskit.harness._runs import on_this_machine
from debiaskit.harness._settings import Settings, as_arguments, resolve
from debiaskit.harness._tables import Line, choose_rows, describe_data, grid
from debiaskit.harness._task import Flags, Row, Task


class _Planned(NamedTuple):
    """A row, with the folder of each seed's run."""

    row: Row
    settings: Settings
    folders: list[Path]


def reproduce(
    task: Task,
    names: Sequence[str],
    flags: Flags,
    seeds: Sequence[int],
    jobs: int | None,
    out: Path | None,
) -> Output:
    preset = flags.get("preset", task.config.preset)
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs must be at least 1, got {jobs}")
    if seeds and "seed" in flags:
        raise UserError("--seed and --seeds say the same thing; give one of them")
    if not seeds:
        seeds = [flags["seed"]] if "seed" in flags else range(task.seeds.get(preset, 1))

    # Every run is checked before any starts.
    plans: dict[str, list[_Planned]] = {}
    to_train, configs = {}, []
    for name, rows in _rows_by_table(task, names, flags).items():
        for row, row_flags in rows:
            folders = []
            for seed in dict.fromkeys(seeds):
                run_flags = {**row_flags, "seed": seed}
                settings, runtime = on_this_machine(resolve(task, run_flags))
                folders.append(out / settings.name if out else settings.default_folder)
                if settings.name not in to_train and not is_finished(folders[-1], settings):
                    to_train[settings.name] = as_arguments(run_flags | {"out": folders[-1]})
                    configs.append(settings.config)
            plans.setdefault(name, []).append(_Planned(row, settings, folders))

    total = len({folder for plan in plans.values() for row in plan for folder in row.folders})
    title = task.tables[name].title if len(plans) == 1 else f"Tables {', '.join(plans)}"
    log(f"{title}: {len(to_train)} of {total} runs to train, in {folders[0].parent}")
    if to_train:
        task.prepare(configs)
        slots = share_hardware(runtime.device, len(to_train), jobs, flags.get("threads"))
        if failures := train_all(task, to_train, slots, stop_at_bad_input=True):
            causes = "; ".join(map(": ".join, failures.items()))
            raise RunError(f"{len(failures)} of {len(to_train)} runs failed: {causes}")

    reports = [_report(task, name, preset, plan) for name, plan in plans.items()]
    if len(names) == 1:
        return reports[0]
    data = {"task": task.name, "preset": preset, "tables": [report.data for report in reports]}
    return Output("\n\n\n".join(report.text for report in reports), data)


def _rows_by_table(
    task: Task, names: Sequence[str], flags: Flags
) -> dict[str, list[tuple[Row, Flags]]]:
    """A table of which `flags` pick no row is left out, unless that holds for them all."""
    chosen, refusals = {}, []
    for name in names:
        try:
            chosen[name] = choose_rows(task, task.tables[name], flags)
        except UserError as refusal:
            refusals.append(refusal)
    if not chosen:
        raise refusals[0]
    return chosen


def _report(task: Task, name: str, preset: str, plan: Sequence[_Planned]) -> Output:
    table = task.tables[name]
    lines = [Line(row, settings, list(map(read_result, paths))) for row, settings, paths in plan]
    data = dict.fromkeys(describe_data(result) for line in lines for result in line.results)
    parts = [
        f"{table.title}\n{preset} preset; {'; '.join(data)}; last epoch, in percent",
        text_table(grid(task, table, lines)),
        "oracle: the best epoch on the test set."
        + ("" if preset == "paper" else f" The {preset} preset is not the paper's protocol."),
    ]
    rows = [
        {
            "label": line.row.label,
            "paper": dict(table.published(line.row, line.settings.record())),
            "results": line.results,
        }
        for line in lines
    ]
    return Output(
        "\n\n".join(parts), {"task": task.name, "table": name, "preset": preset, "rows": rows}
    )
