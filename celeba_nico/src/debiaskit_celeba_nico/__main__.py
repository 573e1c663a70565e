"""The `debiaskit-celeba-nico` command."""

import sys

from debiaskit import harness
from debiaskit_celeba_nico._task import TASK


def main() -> int:
    return harness.main(TASK)


if __name__ == "__main__":
    sys.exit(main())
