"""The `report` verb."""

from debiaskit.harness import Output, UserError
from debiaskit_tools._report.formats import FORMATS
from debiaskit_tools._report.runs import read_runs
from debiaskit_tools._report.summary import summarise
from debiaskit_tools._task_commands import Report


def report(asked: Report) -> Output:
    sections = summarise(read_runs(asked.folders), asked.select, asked.metrics)
    if not (shown := {metric for section in sections for metric in section.metrics}):
        wanted = f"--metrics {' '.join(asked.metrics)}" if asked.metrics else "any figure"
        raise UserError(f"none of these runs has {wanted} under --select {asked.select}")
    if unknown := [metric for metric in asked.metrics if metric not in shown]:
        raise UserError(f"none of these runs has --metrics {unknown[0]}")
    figures = []
    if asked.figures:
        from debiaskit_tools._report.figures import draw

        figures = draw(sections, asked.axes, asked.figures)
    rows = [row.describe() for section in sections for row in section.rows]
    about = {"selection": asked.select, "rows": rows, "figures": figures}
    return Output(FORMATS[asked.format](sections), about)
