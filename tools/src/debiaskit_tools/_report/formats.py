"""A report's tables as text, Markdown, LaTeX or CSV."""

import re
from collections.abc import Callable, Sequence

from debiaskit.harness import text_table
from debiaskit_tools._csv import csv_text
from debiaskit_tools._report.summary import Figure, Section

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"±": r"$\pm$", "χ": r"$\chi$", "²": "$^2$", "[": "{[}", "\n": " "},
}


def _cells(section: Section) -> list[list[str]]:
    rows = section.rows
    columns = [
        ("method", [row.method for row in rows]),
        ("settings", [row.differences for row in rows]),
        ("supervision", [row.supervision for row in rows]),
    ]
    for name in section.metrics:
        figures = [row.figures.get(name) for row in rows]
        shown = [_shown(f, len(row.runs)) for f, row in zip(figures, rows, strict=True)]
        columns += [(name, shown), ("paper", [(f and f.paper) or "" for f in figures])]
    columns.append(("n", [str(len(row.runs)) for row in rows]))
    filled = ([heading, *cells] for heading, cells in columns if any(cells))
    return list(map(list, zip(*filled, strict=True)))


def _shown(figure: Figure | None, runs: int) -> str:
    if figure is None:
        return ""
    spread = "" if figure.sd is None else f" ± {figure.sd:.2f}"
    return f"{figure.mean:.2f}{spread}" + ("" if figure.n == runs else f" (n = {figure.n})")


def _text(section: Section) -> str:
    return f"{section.title}\n\n{text_table(_cells(section))}"


def _markdown(section: Section) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\|*`<>\[\]&~$]|\b_|_\b", r"\\\g<0>", text).replace("\n", " ")

    headings, *rows = ([escaped(cell) for cell in row] for row in _cells(section))
    lines = (f"| {' | '.join(row)} |" for row in [headings, ["-"] * len(headings), *rows])
    return "\n".join([f"### {escaped(section.title)}", "", *lines])


def _latex(section: Section) -> str:
    escapes, cells = str.maketrans(_LATEX), _cells(section)
    headings, *rows = (" & ".join(c.translate(escapes) for c in row) + r" \\" for row in cells)
    lines = [
        r"\begin{table}",
        rf"\caption{{{section.title.translate(escapes)}}}",
        rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}",
        *(r"\hline", headings, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _csv(sections: Sequence[Section]) -> str:
    """One table for all, with a line for each figure."""
    about = ["task", "data", "preset", "selection", "method", "settings", "supervision", "metric"]
    lines: list[list[object]] = [[*about, *Figure._fields]]
    for section in sections:
        for row in section.rows:
            for name, figure in row.figures.items():
                numbers = ("" if value is None else value for value in figure)
                own = row.method, row.differences, row.supervision, name
                lines.append([*section[:4], *own, *numbers])
    return csv_text(lines).replace("\r\n", "\n").removesuffix("\n")


def _each(render: Callable[[Section], str]) -> Callable[[Sequence[Section]], str]:
    return lambda sections: "\n\n".join(map(render, sections))


FORMATS = {"text": _each(_text), "markdown": _each(_markdown), "latex": _each(_latex), "csv": _csv}
