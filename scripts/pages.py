"""Fills the generated tables of the README and the manual; without --write, only checks them.

A page asks for one with `<!-- generated: NAME WORDS -->`, and closes it with `<!-- end -->`.
"""

import argparse
import ast
import dataclasses
import inspect
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from workspace import ROOT, TASKS, load_task

from debiaskit._lookup import find_method, method_files
from debiaskit.harness import Table, markdown_table
from debiaskit.harness._results.stored import PRESETS, Results
from debiaskit.harness._results.tables import Line, seed_counts, summary
from debiaskit.harness._results.verdicts import RULE, VERDICTS, verdicts

_BLOCK = re.compile(r"^(<!-- generated: (.*?) -->\n).*?^<!-- end -->$", re.DOTALL | re.MULTILINE)


class Headline(NamedTuple):
    """A method against plain training, at the largest preset at which both have run."""

    data: str
    task: str
    tables: str
    """Those that have the two rows, by name. At one preset, the first counts."""
    method: dict[str, Any]
    columns: tuple[str, ...]
    """The shifted test's heading; and the one in distribution, if there is one."""
    setting: dict[str, Any] | None = None


_OBJECTS = "VQA-CP, an excerpt on annotated objects", "vqa", "objects"
_OF_VQA, _OF_DIGITS = ("out of distribution", "in distribution"), ("unbiased", "in distribution")
HEADLINES = [
    Headline(*_OBJECTS, {"method": "ggd-gs"}, _OF_VQA),
    Headline(*_OBJECTS, {"method": "ggd-cr"}, _OF_VQA),
    Headline(
        "Biased MNIST, 1 digit in 1,000 off its colour; small network",
        "bmnist",
        "halfway",
        {"method": "halfway"},
        _OF_DIGITS,
        {"dataset": "biased-mnist", "model": "small", "rho": 0.999},
    ),
    Headline(
        "Biased MNIST, 1 digit in 1,000 off its colour; ResNet-18",
        "bmnist",
        "ggd-1 ggd-printed",
        {"method": "ggd-gs", "bias": "1k"},
        _OF_DIGITS,
        {"model": "resnet18", "rho": 0.999},
    ),
    Headline("Corrupted CIFAR-10", "cifar_lt", "corrupted", {"method": "chi2"}, ("accuracy",)),
    Headline("CIFAR-10 with a long tail", "cifar_lt", "main", {"method": "ggd-lt"}, ("accuracy",)),
    Headline(
        "Part of CelebA, mean over groups",
        "celeba_nico",
        "main",
        {"method": "ggd-gs"},
        ("unbiased",),
    ),
    Headline(
        "Adversarial SQuAD, F1",
        "adv_squad",
        "main",
        {"method": "ggd-cr", "bias": "se"},
        ("AddSent F1", "dev F1"),
    ),
]


@cache
def results_of(task: str) -> Results:
    return Results(load_task(task), ROOT / task)


def headline_table() -> str:
    headings = ["Data", "Method", "Told of the bias", "Shifted test", "In distribution", "Runs"]
    return markdown_table([headings, *filter(None, map(headline_row, HEADLINES))])


def headline_row(headline: Headline) -> list[str] | None:
    """None until both have run."""
    if not (pairs := list(_pairs(headline))):
        return None
    table, plain, line = max(pairs, key=lambda pair: PRESETS.index(pair[2].settings.config.preset))
    by_heading = {column.heading: column._replace(digits=1) for column in table.columns}
    columns = [by_heading[heading] for heading in headline.columns]
    figures = [f"{summary(plain, column)} → {summary(line, column)}" for column in columns]
    figures = [each.replace(" ± ", "\xa0±\xa0") for each in figures]  # a cell breaks at its arrow
    return [
        f"[{headline.data}]({headline.task}/RESULTS.md)",
        line.row.label,
        line.settings.supervision.replace("none", "nothing"),
        *[*figures, ""][:2],
        f"{seed_counts([plain, line], ' → ')} × `{line.settings.config.preset}`",
    ]


def _pairs(headline: Headline) -> Iterator[tuple[Table, Line, Line]]:
    results, setting = results_of(headline.task), headline.setting or {}
    for name in headline.tables.split():
        table = results.task.tables[name]
        plain = _lines(results, table, setting | {"method": "erm"})
        own = _lines(results, table, setting | headline.method)
        pairs = zip(plain, own, strict=True)
        yield from ((table, *pair) for pair in pairs if all(line.results for line in pair))


def _lines(results: Results, table: Table, wanted: dict[str, Any]) -> list[Line]:
    for lines in map(results.lines, table.rows):
        if wanted.items() <= lines[-1].settings.record().items():
            return lines
    raise LookupError(f"a headline names {wanted}, which is no row of {table.title}")


def verdict_table() -> str:
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for task in TASKS:
        for each in verdicts(results_of(task)):
            counts[each.claim.partition(",")[0], task][each.verdict] += 1
    rows = [
        [paper, f"[{task}]({task}/RESULTS.md#verdicts)", *(str(found[v] or "") for v in VERDICTS)]
        for (paper, task), found in sorted(counts.items())
    ]
    return markdown_table([["Paper", "Claims on", *map(str.capitalize, VERDICTS)], *rows])


def method_table() -> str:
    rows = [["`--method`", "Needs", "Targets besides classes", "What it does"]]
    for name in sorted(method_files()):
        method = find_method(name)
        needs = "a bias model" if method.uses_bias_models else ""
        does = (inspect.getdoc(method) or "").partition("\n")[0].removeprefix(f"`{name}`. ")
        needs = "bias labels" if method.uses_bias_labels else needs
        rows.append([f"`{name}`", needs, ", ".join(method.accepts[1:]), does])
    return markdown_table(rows)


def flag_table(*names: str) -> str:
    """Of these methods; a task's own is written as vqa/advreg."""
    owners = defaultdict[tuple[str, ...], list[str]](list)
    for task, _, name in (each.rpartition("/") for each in names):
        method = find_method(name, f"debiaskit_{task}" if task else None)
        meanings = _field_docstrings(method)
        for field in dataclasses.fields(method):
            flag = f"`--{field.name.replace('_', '-')}`"
            owners[flag, f"`{field.default}`", meanings[field.name]].append(f"`{name}`")
    if not owners:
        return "No flags." if len(names) > 1 else f"`{names[0].rpartition('/')[2]}` has no flags."
    rows = [["Flag", "Default", "Meaning", "Only for"]]
    rows += [[*row, ", ".join(own) if len(own) < len(names) else ""] for row, own in owners.items()]
    shared = not any(row[-1] for row in rows[1:])
    return markdown_table([row[:-1] for row in rows] if shared else rows)


def _field_docstrings(method: type) -> dict[str, str]:
    found = {}
    for kind in filter(dataclasses.is_dataclass, reversed(method.__mro__)):
        definition: Any = ast.parse(inspect.getsource(kind)).body[0]
        for field, after in pairwise(definition.body):
            match field, after:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


TABLES: dict[str, Callable[..., str]] = {
    "headlines": headline_table,
    "verdicts": verdict_table,
    "rule": lambda: RULE,
    "methods": method_table,
    "flags": flag_table,
}


def filled(text: str) -> str:
    def block(found: re.Match[str]) -> str:
        name, *words = found[2].split()
        return f"{found[1]}\n{TABLES[name](*words)}\n\n<!-- end -->"

    opened = re.findall(r"^<!-- generated", text, re.MULTILINE)
    text, count = _BLOCK.subn(block, text)
    if count != len(opened):
        raise ValueError("a generated table has no <!-- end --> of its own")
    return text


def update(pages: Sequence[Path], write: bool) -> list[Path]:
    """The pages that were out of date."""
    stale = []
    for page in pages:
        if (text := filled(old := page.read_text("utf-8"))) != old:
            stale.append(page)
            if write:
                page.write_text(text, "utf-8", newline="\n")
    return stale


def all_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="refresh the tables")
    write = parser.parse_args().write
    stale = update(all_pages(), write)
    for page in stale:
        advice = "was refreshed" if write else "is out of date; run nox -s docs -- --write"
        print(page.relative_to(ROOT), advice, file=sys.stderr)
    return int(bool(stale) and not write)


if __name__ == "__main__":
    sys.exit(main())
