"""The `debiaskit-gqa-ood` command."""

import sys

from debiaskit import harness
from debiaskit_gqa_ood._task import TASK


def main() -> int:
    return harness.main(TASK)


if __name__ == "__main__":
    sys.exit(main())
