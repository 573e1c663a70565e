"""The rows of tables: what the methods are called, and what the papers print for them."""

import csv
import functools
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import Any

from debiaskit.harness._task import Row

_LABELS = {
    "erm": "ERM",
    "ggd-lt": "GGD_lt",
    "logit-adjustment": "logit adjustment",
    "rebias": "ReBias",
    "rubi": "RUBi",
    "ggd-gs": "GGD_gs",
    "ggd-cr": "GGD_cr",
    "learned-mixin": "LearnedMixin",
    "learned-mixin-h": "LearnedMixin+H",
    "end": "EnD",
    "di": "DI",
    "group-dro": "group DRO",
    "jtt": "JTT",
    "lff": "LfF",
    "dfa": "DFA",
    "erm-p": "ERM + p",
    "conflicting-only": "0-1",
    "chi-pattern": "χ-pattern",
    "chi-pattern-p": "χ-pattern + p",
    "chi2-control": "χ² control",
    "chi2": "χ²",
    "sd": "SD",
    "upwt": "UpWt",
    "lnl": "LNL",
    "sum-dq": "SUM-DQ",
    "lmh-rubi": "LMH+RUBi",
    "cf-vqa": "CF-VQA",
}


def method_label(method: str, bias: str | None = None) -> str:
    """As the papers write it; a method that they do not have goes by its own name."""
    return _LABELS.get(method, method) + (f" {bias}" if bias else "")


def method_rows(methods: Iterable[str], **flags: Any) -> list[Row]:
    """A row for each method, all with these flags."""
    return [Row(method_label(m, flags.get("bias")), {"method": m, **flags}) for m in methods]


@functools.cache
def published_figures(package: str) -> Mapping[tuple[str, ...], Mapping[str, str]]:
    """A package's published.csv, by its first three columns: the table, the row and a setting."""
    text = resources.files(package).joinpath("published.csv").read_text(encoding="utf-8")
    headings, *lines = csv.reader(text.splitlines())
    return {
        tuple(line[:3]): {k: v for k, v in zip(headings[3:], line[3:], strict=True) if v}
        for line in lines
    }
