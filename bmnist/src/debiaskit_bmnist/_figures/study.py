"""Short trainings for the figures that a finished run cannot supply."""

import tempfile
from pathlib import Path

from debiaskit.harness.training import Session
from debiaskit.methods import Objective, Stage
from debiaskit.methods.erm import ERM
from debiaskit_bmnist._experiment import MnistExperiment


def run_study(experiment: MnistExperiment, objective: Objective, steps: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage(name="study", epochs=1, epoch_steps=steps)
        Session(experiment, ERM(), Path(folder)).fit(objective, stage=stage)
