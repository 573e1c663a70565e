"""The flags that a verb has in every task. A task subclasses these, and adds `run`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, TypeVar

import tyro

from debiaskit.harness._config import Config, DataDir, Device, Precision
from debiaskit.harness._errors import UserError
from debiaskit.harness._output import Command
from debiaskit.harness._task import Flags

_C = TypeVar("_C", bound=Config)


def config_from(command: Command, kind: type[_C], preset_settings: Callable[[Flags], Flags]) -> _C:
    """For `prepare`: the checked settings of a run with those of its flags that are not None."""
    typed = {name: value for name, value in vars(command).items() if value is not None}
    values = {**preset_settings(typed), **typed}
    config = kind(**{f.name: values[f.name] for f in fields(kind) if f.name in values})
    try:
        config.check()
    except ValueError as error:
        raise UserError(str(error)) from None
    return config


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
