"""The tables that `reproduce` trains."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from debiaskit.harness import Column, Row, Table, method_rows
from debiaskit_bmnist._our_tables import ACCURACIES, OUR_TABLES
from debiaskit_bmnist._presets import AUTHORS_CODE, CHI2_AUGMENT
from debiaskit_bmnist._published import published

_METHODS = (
    "erm",
    "rebias",
    "rubi",
    "ggd-gs",
    "ggd-cr",
    "learned-mixin",
    "learned-mixin-h",
    "end",
    "di",
    "group-balanced",
    "group-dro",
    "class-balanced",
    "jtt",
    "lff",
    "dfa",
    "erm-p",
    "conflicting-only",
    "step-wise",
    "chi-pattern",
    "chi-pattern-p",
    "chi2-control",
    "chi2",
)
_MINERS = {
    "entropy": "entropy",
    "confidence": "confidence",
    "loss": "loss",
    "aum": "AUM",
    "ecs": "ECS",
    "chi-pattern": "χ-pattern",
    "eq4-as-printed": "Eq. 4 as printed",
}
_WITH_BIAS_MODEL = ("rebias", "rubi", "ggd-gs", "ggd-cr")
_PRINTED_STRENGTH = {"strength_start": 0.0, "strength_from": 1}
_CONSTANT = {"method": "ggd-cr", "rho": 0.999, "schedule": "constant", "strength": 0.95}
_CHI2_RATIOS = (0.999, 0.995, 0.99, 0.95)
_COLOURINGS = ("biased-mnist", "colored-mnist")


def _ggd_rows(biases: Iterable[str], **flags: Any) -> list[Row]:
    with_bias = (
        row for bias in biases for row in method_rows(_WITH_BIAS_MODEL, bias=bias, **flags)
    )
    return [*method_rows(["erm"], **flags), *with_bias]


def _as_printed(row: Row) -> Row:
    strength = _PRINTED_STRENGTH if row.flags["method"] == "ggd-cr" else {}
    flags = {**strength, "batch_size": 256, "epochs": 20, "data_seed": 0, **row.flags}
    return replace(row, flags={"method": row.flags["method"], **flags})


def _printed_figures(row: Row, settings: Mapping[str, Any]) -> Mapping[str, str]:
    return published("ggd-2" if row.key else "ggd-1", row, settings)


def _chi2_rows(methods: tuple[str, ...], rhos: tuple[float, ...], **flags: Any) -> list[Row]:
    return [
        row
        for dataset in _COLOURINGS
        for rho in rhos
        for row in method_rows(methods, recipe="chi2", dataset=dataset, rho=rho, **flags)
    ]


TABLES = {
    "main": Table(
        title="Plain training and GGD, with the bias model 1k",
        rows=method_rows(["erm", "ggd-gs", "ggd-cr"]),
        axes=("rho",),
        columns=ACCURACIES,
        published=partial(published, "ggd-1"),
    ),
    **OUR_TABLES,
    "methods": Table(
        title="Every method under one recipe: ResNet-18, no augmentation",
        rows=method_rows(_METHODS, recipe="ggd"),
        axes=("rho",),
        columns=ACCURACIES,
        published=partial(published, "ggd-1"),
    ),
    "retuned": Table(
        title="Baselines that fail under quick's recipe, with the cause removed",
        rows=[
            # As many steps and conflicting digits as quick has, and five times the passes.
            *method_rows(["erm", "lff", "dfa"], limit=12000, rho=0.975, epochs=10),
            Row("ReBias, HSIC × 30", {"method": "rebias", "hsic_weight": 30.0}),
        ],
        axes=("rho", "epochs"),
        columns=ACCURACIES,
    ),
    "chi2": Table(
        title="The χ²-model and its control, with and without augmentation",
        rows=[
            row
            for augment, rhos in ((CHI2_AUGMENT, _CHI2_RATIOS), (0.0, _CHI2_RATIOS[:2]))
            for row in _chi2_rows(("chi2", "chi2-control", "erm"), rhos, augment=augment)
        ],
        axes=("dataset", "rho", "augment"),
        columns=ACCURACIES,
        published=partial(published, "chi2-2"),
    ),
    "ggd-1": Table(
        title="GGD, Table 1: ResNet-18",
        rows=[
            *(
                row
                for rho in (0.99, 0.995, 0.999)
                for row in _ggd_rows(("1k", "bg", "se"), dataset="biased-mnist", rho=rho)
            ),
            *_ggd_rows(("1k", "bg", "se"), dataset="mnist", rho=0.1),  # no colour: ρ is idle
        ],
        axes=("dataset", "rho"),
        columns=ACCURACIES,
        published=partial(published, "ggd-1"),
    ),
    "ggd-2": Table(
        title="GGD, Table 2: the strength λ",
        rows=[
            Row("λ = 0 (ERM)", {"method": "erm", "rho": 0.999}),
            Row("λ = 1 (GGD_gs)", {"method": "ggd-gs", "rho": 0.999}),
            Row("λ = 0.95", _CONSTANT, key="constant"),
            Row("annealed (GGD_cr)", {"method": "ggd-cr", "rho": 0.999}),
            Row(
                "annealed from 0 to 1, batch 256 (as printed)",
                {"method": "ggd-cr", "rho": 0.999, **_PRINTED_STRENGTH, "batch_size": 256},
            ),
        ],
        columns=ACCURACIES,
        published=partial(published, "ggd-2"),
    ),
    "ggd-7": Table(
        title="GGD, Table 7: SimpleNet-7k",
        rows=[
            row
            for rho in (0.99, 0.995, 0.999)
            for row in _ggd_rows(["1k"], model="simplenet-7k", rho=rho)
        ],
        axes=("rho",),
        columns=ACCURACIES,
        published=partial(published, "ggd-7"),
    ),
    "ggd-printed": Table(
        title="GGD as its paper prints it: batch 256, λ from 0 to 1; 20 epochs on one draw",
        rows=[
            _as_printed(row)
            for row in (
                *method_rows(["erm", "ggd-gs", "ggd-cr"], rho=0.99),
                *method_rows(["erm", "ggd-gs", "ggd-cr"], rho=0.995),
                *_ggd_rows(("1k", "bg", "se"), rho=0.999),
                Row("GGD_cr, λ = 0.95", _CONSTANT, key="constant"),
                Row(
                    "GGD_cr from 0.5, batch 128 (the authors' code)",
                    {"method": "ggd-cr", "rho": 0.999, **AUTHORS_CODE},
                ),
                *method_rows(["ggd-gs", "ggd-cr"], model="simplenet-7k", rho=0.999),
            )
        ],
        axes=("model", "rho"),
        columns=ACCURACIES,
        published=_printed_figures,
    ),
    "chi2-1": Table(
        title="χ², Table 1: resampling",
        rows=_chi2_rows(("erm", "conflicting-only", "step-wise", "chi-pattern"), (0.999, 0.995)),
        axes=("dataset", "rho"),
        columns=ACCURACIES,
        published=partial(published, "chi2-1"),
    ),
    "chi2-2": Table(
        title="χ², Table 2: the χ²-model and its baselines",
        rows=_chi2_rows(
            ("erm", "erm-p", "rubi", "rebias", "end", "di", "lff", "dfa", "chi-pattern-p", "chi2"),
            _CHI2_RATIOS,
        ),
        axes=("dataset", "rho"),
        columns=ACCURACIES,
        published=partial(published, "chi2-2"),
    ),
    "chi2-small": Table(
        title="χ², Tables 1 and 2 on the small network, which a CPU can train for the whole length",
        rows=method_rows(
            [
                "erm",
                "rubi",
                "rebias",
                "end",
                "di",
                "lff",
                "dfa",
                "step-wise",
                "chi-pattern",
                "chi2",
            ],
            recipe="chi2",
            model="small",
            rho=0.995,
        ),
        axes=("rho", "epochs"),
        columns=ACCURACIES,
    ),
    "chi2-4": Table(
        title="χ², Table 4: mining the conflicting samples at ρ = 0.995",
        rows=[
            Row(name, {"method": "mine", "dataset": dataset, "rho": 0.995}, key)
            for dataset in _COLOURINGS
            for key, name in _MINERS.items()
        ],
        axes=("dataset",),
        columns=(
            Column("top-300 accuracy", "mining.{key}.top_accuracy"),
            Column("rank of 98%", "mining.{key}.rank_98", digits=0),
            Column("average precision", "mining.{key}.average_precision"),
        ),
        published=partial(published, "chi2-4"),
    ),
}
