"""The training script, for launchers that want a file: `train.py --preset paper --device cuda`."""

import sys

from debiaskit import harness
from debiaskit_celeba_nico._task import TASK

if __name__ == "__main__":
    sys.exit(harness.main(TASK, ["train", *sys.argv[1:]]))
