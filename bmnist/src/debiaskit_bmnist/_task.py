"""This task, as the harness sees it."""

from debiaskit.harness import Task
from debiaskit_bmnist._config import Config
from debiaskit_bmnist._presets import recipe

TASK = Task(
    name="bmnist",
    summary="Digits whose colour gives the label away: Biased MNIST and Colored MNIST.",
    config=Config,
    experiment="debiaskit_bmnist._experiment:MnistExperiment",
    recipe=recipe,
    biases={"1k": "bias type", "bg": "bias labels", "se": "none"},
    headline="unbiased",
    run_name=("dataset", "rho", "model"),
    tables={},
    seeds={"paper": 4},
)
