"""The `debiaskit` command."""

import sys
from collections.abc import Sequence

from debiaskit import harness
from debiaskit_tools import _image_commands, _task_commands

_SUMMARY = "De-bias your own images; start a task, sweep its settings, and report on its runs."
_COMMANDS: dict[str, type[harness.Command]] = {
    "audit": _image_commands.Audit,
    "fit": _image_commands.Fit,
    "predict": _image_commands.Predict,
    "example": _image_commands.Example,
    "new": _task_commands.New,
    "sweep": _task_commands.Sweep,
    "report": _task_commands.Report,
}


def main(arguments: Sequence[str] | None = None) -> int:
    return harness.run_commands("debiaskit", _SUMMARY, _COMMANDS, arguments)


if __name__ == "__main__":
    sys.exit(main())
