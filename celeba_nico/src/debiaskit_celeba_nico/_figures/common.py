"""What this task's figures share."""

from debiaskit.harness.training import FinishedRun
from debiaskit_celeba_nico._experiment import PhotoExperiment

Run = FinishedRun[PhotoExperiment]


def source(run: Run) -> str:
    result = run.result
    copy = "" if result["data"]["official"] else " (not the official data)"
    return f"{result['dataset']}{copy}, {result['preset']} preset, seed {result['seed']}"
