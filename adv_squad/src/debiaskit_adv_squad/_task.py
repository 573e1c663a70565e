"""This task, as the harness sees it."""

from debiaskit import harness
from debiaskit_adv_squad._config import Config
from debiaskit_adv_squad._presets import preset_settings
from debiaskit_adv_squad._tables import TABLES

TASK = harness.Task(
    name="adv_squad",
    summary="Reading comprehension, scored with a distracting sentence added to each passage.",
    config=Config,
    experiment="debiaskit_adv_squad._experiment:SquadExperiment",
    preset_settings=preset_settings,
    biases={"se": "none", "overlap": "bias type"},
    core_methods=("erm", "ggd-gs", "ggd-cr"),
    headline="addsent_f1",
    run_name=("dataset",),
    tables=TABLES,
)
