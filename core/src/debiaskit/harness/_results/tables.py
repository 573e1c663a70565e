"""Which runs a table needs, and how their results are shown."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from debiaskit._errors import UserError, flag
from debiaskit.harness._task.methods import load_method
from debiaskit.harness._task.rows import method_label
from debiaskit.harness._task.settings import Settings, field_names, flags_taken
from debiaskit.harness._task.task import Column, Flags, Row, Table, Task


@dataclass(frozen=True)
class Line:
    """A row at given settings, with a result for each seed that has run."""

    row: Row
    settings: Settings
    results: Sequence[Mapping[str, Any]]


def choose_rows(task: Task, table: Table, flags: Flags) -> list[tuple[Row, Flags]]:
    """The rows that `flags` pick, each with all the flags of its run."""
    picking = {name for row in table.rows for name in row.flags} & flags.keys()
    chosen: list[tuple[Row, Flags]] = []
    for row in table.rows:
        taken = flags_taken(task, load_method(row.flags["method"], task))
        own = {name: value for name, value in flags.items() if name in taken}
        if all(row.flags.get(name) == own[name] for name in picking & taken):
            chosen.append((row, {**row.flags, **own}))
    for name in sorted(picking):
        if not any(row.flags.get(name) == flags[name] for row, _ in chosen):
            values = dict.fromkeys(str(row.flags[name]) for row in table.rows if name in row.flags)
            if str(flags[name]) not in values:
                raise UserError(
                    f"no row of this table has {flag(name)} {flags[name]}, only "
                    f"{', '.join(values)}; choose another --table, or use train"
                )
    if not chosen:
        raise UserError(
            f"no row has this combination of {' and '.join(map(flag, sorted(picking)))}"
        )
    return chosen


def rows_for_newcomer(task: Task, table: Table, flags: Flags) -> list[tuple[Row, Flags]]:
    """For a method that the table lacks: a row for each setting at which it has plain training."""
    name, plain = flags["method"], [row for row in table.rows if row.flags["method"] == "erm"]
    shared = field_names(task.config) - {"method", "bias"}
    models = [
        {k: v for k, v in row.flags.items() if k in shared} for row in plain or table.rows[:1]
    ]
    picked = [each for each in models if all(flags.get(k, v) == v for k, v in each.items())]
    runs = {repr(sorted({**each, **flags}.items())): {**each, **flags} for each in picked or models}
    label = task.labels.get(name) or method_label(name, flags.get("bias"))
    return [(Row(label, own), own) for own in runs.values()]


def table_cells(task: Task, table: Table, lines: Sequence[Line]) -> list[list[str]]:
    """The headings, and then a list of cells for each line."""
    published = [table.published(line.row, line.settings.record()) for line in lines]
    # Other systems' figures belong only beside the paper's experiment.
    papers = [line.settings for line, figures in zip(lines, published, strict=True) if figures]
    quoted = table.quoted(papers[0].record()) if papers else {}
    compared = {heading for figures in (*published, *quoted.values()) for heading in figures}
    columns = list(table.columns)
    # Beside another metric, the headline's best epoch would be read as that one's.
    has_headline = any(column.path == f"metrics.{task.headline}" for column in columns)
    if has_headline and any(result.get("oracle") for line in lines for result in line.results):
        columns.append(Column("oracle", f"oracle.{task.headline}"))

    headings = ["method", *table.axes, "supervision"]
    for column in columns:
        headings += [column.heading, "paper"] if column.heading in compared else [column.heading]
    cells = [[*headings, "n", "minutes"]]
    for line, figures in zip(lines, published, strict=True):
        record = line.settings.record()
        row = [
            line.row.label,
            *(str(record[axis]) for axis in table.axes),
            line.settings.supervision,
        ]
        for place, column in enumerate(columns):
            row.append(summary(line, column) if line.results or place else "not run")
            if column.heading in compared:
                row.append(figures.get(column.heading, ""))
        minutes = [result["seconds"] / 60 for result in line.results]
        row += [str(len(minutes)), f"{statistics.mean(minutes):.1f}"] if minutes else ["", ""]
        cells.append(row)
    for label, figures in quoted.items():
        row = [label, *[""] * len(table.axes), ""]
        for place, column in enumerate(columns):
            row.append("" if place else "quoted")
            if column.heading in compared:
                row.append(figures.get(column.heading, ""))
        cells.append([*row, "", ""])
    return cells


def remark(task: Task, table: Table, lines: Sequence[Line]) -> str:
    """The table's own sentence on its results."""
    scores: dict[str, float] = {}
    for line in lines:
        values = [result["metrics"].get(task.headline) for result in line.results]
        if values and None not in values:
            scores.setdefault(line.row.label, statistics.mean(values))
    return table.remark(scores) if scores else ""


def describe_data(result: Mapping[str, Any]) -> str:
    data = result["data"]
    notes = [result["dataset"], "official" if data["official"] else "not the official data"]
    if data.get("scored_on", "test") != "test":
        notes.append(f"scored on {data['scored_on']}")
    return ", ".join(filter(None, [*notes, data.get("note")]))


def values_of(line: Line, column: Column) -> list[float]:
    values = []
    for result in line.results:
        value: Any = result
        for key in column.path.format(key=line.row.key).split("."):
            value = value.get(key, {})
        if value != {}:
            values.append(value)
    return values


def summary(line: Line, column: Column) -> str:
    if not (values := values_of(line, column)):
        return ""
    spread = f" ± {statistics.stdev(values):.{column.digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{column.digits}f}{spread}"


def seed_counts(lines: Sequence[Line], between: str) -> str:
    """One number if the lines have as many seeds each."""
    return between.join(dict.fromkeys(str(len(line.results)) for line in lines))
