"""The `debiaskit-bmnist` command."""

import sys

from debiaskit import harness
from debiaskit_bmnist._task import TASK


def main() -> int:
    return harness.main(TASK)


if __name__ == "__main__":
    sys.exit(main())
