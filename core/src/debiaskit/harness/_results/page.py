"""A task's RESULTS.md, generated from the result files under its results/."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from debiaskit._errors import RunError, UserError
from debiaskit.harness._console import Output, markdown_table
from debiaskit.harness._io.files import write_json, write_text
from debiaskit.harness._results.stored import PRESETS, Results
from debiaskit.harness._results.tables import Line, describe_data, remark, table_cells
from debiaskit.harness._results.verdicts import RULE, verdicts
from debiaskit.harness._runs.folder import RESULT
from debiaskit.harness._task.settings import as_arguments
from debiaskit.harness._task.task import Table, Task

_READING = """\
Figures are in percent, as mean ± sd over n seeds, and the last epoch's unless a title says
otherwise. "paper" is the published figure, and "oracle" our best epoch on the test set. Only the
`paper` preset follows a paper's protocol. Minutes are one run's by the clock, which other work may
have lengthened; ×1 after a CPU is its number of threads.
Each command follows `{program}`."""


def update_results(task: Task, folder: Path, add: Sequence[Path], check: bool) -> Output:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder; name the task's folder")
    if add and check:
        raise UserError("--check writes nothing, so it cannot --add; give one of them")
    results = Results(task, folder)
    for settings, result in [results.read(run) for run in add]:
        target = folder / "results" / settings.config.preset / settings.name
        target.mkdir(parents=True, exist_ok=True)
        write_json(target / RESULT, result)
    results = Results(task, folder) if add else results

    page, text = folder / "RESULTS.md", "\n\n".join(filter(None, _parts(results))) + "\n"
    if not check:
        write_text(page, text)
    elif not page.is_file() or page.read_text(encoding="utf-8") != text:
        raise RunError(
            f"{page} disagrees with the result files; run {task.program} results {folder}"
        )
    about = {"page": str(page), "results": results.count}
    return Output(f"{page} shows {results.count} results", about)


def _parts(results: Results) -> Iterator[str]:
    task = results.task
    yield "# Results"
    yield f"`{task.program} results` generates this page from `results/`; do not edit it."
    if found := verdicts(results):
        rows = [[*each[:-1], f"**{each.verdict}**"] for each in found]
        yield "## Verdicts"
        yield markdown_table([["Claim", "The paper", "Ours", "Our scale", "Verdict"], *rows])
        yield RULE
    yield _READING.format(program=task.program)
    for name, table in task.tables.items():
        yield f"## {table.title}"
        yield from _section(results, name, table)


def _section(results: Results, name: str, table: Table) -> Iterator[str]:
    """A table for each preset that has run, the largest first. The rest is folded away."""
    task, by_row = results.task, list(map(results.lines, table.rows))
    run = [line for lines in by_row for line in lines if line.results]
    for preset in reversed(PRESETS):
        if lines := [line for line in run if line.settings.config.preset == preset]:
            data = dict.fromkeys(describe_data(each) for line in lines for each in line.results)
            yield f"`{preset}` preset: {'; '.join(data)}."
            yield markdown_table(_filled(table_cells(task, table, lines)[: len(lines) + 1]))
    yield remark(task, table, run)

    waiting = [line for lines in by_row if (line := _not_run(table, lines))]
    title = [f"Not run: {len(waiting)}"] * bool(waiting) + ["commands and hardware"] * bool(run)
    yield f'<details markdown="1"><summary>{"; ".join(title).capitalize()}</summary>'
    yield f"All rows: `reproduce --table {name}`"
    if run:
        rows = [[line.row.label, _hardware(line), _command(line)] for line in run]
        yield markdown_table([["method", "hardware", "command"], *rows])
    if waiting:
        commands = ["command", *map(_command, waiting)]
        cells = table_cells(task, table, waiting)
        commands += [""] * (len(cells) - len(commands))  # the quoted rows
        yield markdown_table(
            _filled([[*row, end] for row, end in zip(cells, commands, strict=True)])
        )
    yield "</details>"


def _not_run(table: Table, lines: Sequence[Line]) -> Line | None:
    """A smaller experiment's figures do not take the place of the paper's."""
    compared = [line for line in lines if table.published(line.row, line.settings.record())]
    wanted = compared or lines
    return None if any(line.results for line in wanted) else wanted[-1]


def _filled(cells: list[list[str]]) -> list[list[str]]:
    """Without the columns that are empty. A "paper" that so loses its neighbour takes its name."""
    columns = list(map(list, zip(*cells, strict=True)))
    for ours, after in pairwise(columns):
        if after[0] == "paper" and not any(ours[1:]):
            after[0] = f"paper: {ours[0]}"
    columns = [column for column in columns if any(column[1:])]
    return list(map(list, zip(*columns, strict=True)))


def _command(line: Line) -> str:
    flags = {"preset": line.settings.config.preset, **line.row.flags}
    return f"`{shlex.join(['train', *as_arguments(flags)])}`"


def _hardware(line: Line) -> str:
    return "; ".join(sorted(set(map(describe_hardware, line.results))))


def describe_hardware(result: Mapping[str, Any]) -> str:
    environment = result["environment"]
    threads = f" ×{environment['threads']}" if environment["device"] == "cpu" else ""
    return f"{environment['hardware']}{threads}, {environment['precision']}"
