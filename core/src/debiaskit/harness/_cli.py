"""The command line of every task: its verbs, its output and its exit status."""

import io
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from debiaskit.harness._arguments import parse, parse_known, parse_run_flags
from debiaskit.harness._config import DataDir, Device, Precision
from debiaskit.harness._errors import RunError, UserError
from debiaskit.harness._output import Output, log
from debiaskit.harness._settings import resolve
from debiaskit.harness._task import Task


@dataclass(frozen=True, kw_only=True)
class _Evaluate:
    """Score a finished run again from its saved model."""

    run: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RUN")]
    """The run folder."""
    data: DataDir = None
    device: Device = "auto"
    precision: Precision = "auto"
    json: bool = False
    """Print the result as one JSON object."""


@dataclass(frozen=True, kw_only=True)
class _Reproduce:
    """Train a table of runs and print our figures beside the paper's.

    It also takes every flag of train (--preset, --epochs, --device, --json, ...). One that the
    table's rows set (--method, --rho, ...) picks rows; any other applies to all of them.
    """

    table: str | None = None
    """Which table. None: the first, or those that the task sets for the preset."""
    seeds: tuple[int, ...] = ()
    """Repeat each row with these seeds. By default, the preset's."""
    jobs: int | None = None
    """Runs at a time. None: fill the cores or the GPUs."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Where the run folders go. None: runs/TASK/PRESET."""


@dataclass(frozen=True, kw_only=True)
class _Results:
    """Write a task's RESULTS.md from the result files under its results/."""

    folder: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="FOLDER")]
    """The task's folder."""
    add: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="RUN ...")] = ()
    """Finished runs whose results to copy into results/ first."""
    check: bool = False
    """Write nothing; fail if RESULTS.md and the files disagree."""
    json: bool = False
    """Print the result as one JSON object."""


def main(task: Task, arguments: Sequence[str] | None = None) -> int:
    """Run one of the task's verbs and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # ρ and χ on a console without them
    verb, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if verb in ("-h", "--help"):
        print(_overview(task))
        return 0
    try:
        output, as_json = _dispatch(task, verb, rest)
    except SystemExit as stop:  # tyro has printed the help, or what is wrong
        return stop.code if isinstance(stop.code, int) else 2
    except (UserError, RunError, OSError) as error:
        log(f"{task.program}: error: {error}")
        return 2 if isinstance(error, UserError) else 1
    except KeyboardInterrupt:
        log(f"{task.program}: interrupted; the same command continues from here")
        return 130
    print(json.dumps(output.data) if as_json else output.text)
    return 0


def _dispatch(task: Task, verb: str, arguments: Sequence[str]) -> tuple[Output, bool]:
    # Each branch imports its work only after parsing, since that loads torch.
    program = f"{task.program} {verb}"
    if verb in task.commands:
        command = parse(task.commands[verb], arguments, program)
        return command.run(), command.json

    if verb == "train":
        settings = resolve(task, parse_run_flags(task, arguments, program))
        from debiaskit.harness._runs import train

        return train(settings), settings.config.json

    if verb == "evaluate":
        asked = parse(_Evaluate, arguments, program)
        from debiaskit.harness._runs import evaluate, open_run

        return evaluate(
            open_run(task, asked.run, asked.data, asked.device, asked.precision)
        ), asked.json

    if verb == "reproduce":
        about = f"{_Reproduce.__doc__}\nTables: {', '.join(task.tables)}."
        plan, rest = parse_known(_Reproduce, arguments, program, about.replace("    ", ""))
        names = _table_names(task, plan.table, parse_known(task.config, rest, program)[0].preset)
        methods = (row.flags["method"] for name in names for row in task.tables[name].rows)
        flags = parse_run_flags(task, rest, program, list(dict.fromkeys(methods)))
        as_json = flags.pop("json", False)
        from debiaskit.harness._reproduce import reproduce

        return reproduce(task, names, flags, plan.seeds, plan.jobs, plan.out), as_json

    if verb == "results":
        job = parse(_Results, arguments, program)
        from debiaskit.harness._results_file import update_results

        return update_results(task, job.folder, job.add, job.check), job.json

    raise UserError(f"{verb} is not a verb; choose from: {', '.join(_verbs(task))}")


def _table_names(task: Task, asked: str | None, preset: str) -> Sequence[str]:
    if asked is None:
        return task.default_tables.get(preset) or [next(iter(task.tables))]
    if asked not in task.tables:
        raise UserError(f"--table {asked} is unknown; choose from: {', '.join(task.tables)}")
    return [asked]


def _verbs(task: Task) -> dict[str, str]:
    classes = {"evaluate": _Evaluate, "reproduce": _Reproduce, **task.commands, "results": _Results}
    described = {verb: (cls.__doc__ or "").partition("\n")[0] for verb, cls in classes.items()}
    return {"train": "Train one model, or resume it.", **described}


def _overview(task: Task) -> str:
    verbs = "\n".join(f"  {verb:<10} {about}" for verb, about in _verbs(task).items())
    return (
        f"usage: {task.program} VERB [FLAGS]\n\n{task.summary}\n\n{verbs}\n\n"
        f"{task.program} VERB --help lists a verb's flags."
    )
