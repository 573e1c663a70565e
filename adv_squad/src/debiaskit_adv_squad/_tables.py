"""The tables that `reproduce` trains."""

from collections.abc import Mapping
from typing import Any

from debiaskit.harness import Column, Row, Table, method_rows, published_figures

_COLUMNS = [
    Column("AddSent F1", "metrics.addsent_f1"),
    Column("worst case", "metrics.adversarial_f1"),
    Column("dev F1", "metrics.f1"),
]


def _published(row: Row, settings: Mapping[str, Any]) -> Mapping[str, str]:
    """What the paper prints for this run; nothing for a smaller model."""
    if (settings["width"], settings["glove"]) != (100, "840B.300d"):
        return {}
    key = ("ggd-3", row.label, settings["dataset"])
    return published_figures("debiaskit_adv_squad").get(key, {})


def _rows(dataset: str, forms: tuple[str, ...], biases: tuple[str, ...], **flags: Any) -> list[Row]:
    shared = {"dataset": dataset, **flags}
    with_bias = (row for bias in biases for row in method_rows(forms, bias=bias, **shared))
    return [*method_rows(["erm"], **shared), *with_bias]


_BOTH_FORMS, _BOTH_BIASES = ("ggd-gs", "ggd-cr"), ("se", "overlap")
TABLES = {
    "main": Table(
        title="BiDAF with and without a distracting sentence: plain training, and GGD",
        rows=_rows("original", ("ggd-cr",), _BOTH_BIASES),
        columns=_COLUMNS,
        published=_published,
    ),
    "ggd-3": Table(
        title="GGD, Table 3. The rows of extra are leaking: they train on half of AddSent",
        rows=[*_rows("original", _BOTH_FORMS, ("se",)), *_rows("extra", _BOTH_FORMS, ("se",))],
        axes=("dataset",),
        columns=_COLUMNS,
        published=_published,
    ),
    "longer": Table(
        title="The authors' form of GGD, after five epochs",
        rows=_rows("original", ("ggd-gs",), ("se",), epochs=5),
        axes=("epochs",),
        columns=_COLUMNS,
    ),
    "leak-free": Table(
        title="Extra without its leak: AddSent on the articles that extra-by-article holds out",
        rows=[
            *_rows("original", ("ggd-cr",), _BOTH_BIASES),
            *_rows("extra-by-article", ("ggd-cr",), _BOTH_BIASES),
        ],
        axes=("dataset",),
        columns=[Column("held-out F1", "metrics.held_out_addsent_f1")],
    ),
}
