"""The part of the harness that needs torch."""

from debiaskit.harness._bench import Contender, time_epoch, time_interleaved, training_step
from debiaskit.harness._checkpoint import load_model, save_model
from debiaskit.harness._environment import describe_environment
from debiaskit.harness._experiment import Experiment
from debiaskit.harness._finished import FinishedRun, open_run, open_runs
from debiaskit.harness._progress import progress_bar
from debiaskit.harness._runtime import Runtime, send
from debiaskit.harness._session import Session

__all__ = [
    "Contender",
    "Experiment",
    "FinishedRun",
    "Runtime",
    "Session",
    "describe_environment",
    "load_model",
    "open_run",
    "open_runs",
    "progress_bar",
    "save_model",
    "send",
    "time_epoch",
    "time_interleaved",
    "training_step",
]
