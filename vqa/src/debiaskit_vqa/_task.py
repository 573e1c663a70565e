"""This task, as the harness sees it."""

from collections.abc import Sequence

from debiaskit.harness import Task
from debiaskit_vqa._commands import Bench, Extract, Figures, Predict, Prepare, Score
from debiaskit_vqa._config import GGD, Config
from debiaskit_vqa._presets import preset_settings
from debiaskit_vqa._tables import PAPERS_TABLES, TABLES


def _prepare(configs: Sequence[Config]) -> None:
    from debiaskit_vqa._data.splits import prepare_runs

    prepare_runs(configs)


TASK = Task(
    name="vqa",
    summary="Questions about images, whose usual answers change between training and test.",
    config=Config,
    experiment="debiaskit_vqa._experiment:VqaExperiment",
    preset_settings=preset_settings,
    biases={**dict.fromkeys(("dq", "d", "q", "dse"), "bias type"), "se": "none"},
    core_methods=("erm", *GGD, "rubi", "learned-mixin", "learned-mixin-h"),
    headline="accuracy",
    run_name=("dataset", "model"),
    tables=TABLES,
    default_tables={"paper": PAPERS_TABLES},
    seeds={"paper": 4},
    prepare=_prepare,
    commands={
        "prepare": Prepare,
        "extract": Extract,
        "score": Score,
        "predict": Predict,
        "figures": Figures,
        "bench": Bench,
    },
)
