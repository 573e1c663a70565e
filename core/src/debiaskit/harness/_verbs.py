"""The flags that a verb has in every task. A task subclasses these, and adds `run`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from debiaskit.harness._config import DataDir, Device, Precision
from debiaskit.harness._errors import UserError
from debiaskit.harness._output import Command


@dataclass(frozen=True, kw_only=True)
class PredictCommand(Command):
    run_folder: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="RUN")]
    """A finished run."""
    device: Device = "auto"
    precision: Precision = "auto"


@dataclass(frozen=True, kw_only=True)
class FiguresCommand(Command):
    runs: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="RUN ...")]
    """Finished runs. A figure that needs another kind of run is skipped, and says which."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")] = Path("figures")
    """Where the files go."""
    data: DataDir = None
    device: Device = "auto"
    precision: Precision = "auto"


@dataclass(frozen=True, kw_only=True)
class BenchCommand(Command):
    rounds: int = 5
    """How often each path takes its turn."""
    batch_size: int = 256
    """Samples in a step."""
    threads: int = 1
    """CPU threads. reproduce gives each run one."""
    device: Device = "auto"
    precision: Precision = "auto"

    def check(self) -> None:
        if min(self.rounds, self.threads) < 1 or self.batch_size < 4:
            raise UserError(
                "--rounds and --threads must be at least 1, and --batch-size at least 4"
            )
