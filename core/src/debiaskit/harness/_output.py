"""What a command prints: its result on stdout, everything else on stderr."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from debiaskit.harness._launch import launch


class Output(NamedTuple):
    """A command's result, for people and for `--json`. If `data` lists any "failed", it exits 1."""

    text: str
    data: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Command(ABC):
    """A verb of a task. Its fields are its flags, and its docstring its help."""

    json: bool = False
    """Print the result as one JSON object."""

    @abstractmethod
    def run(self) -> Output:
        """Do the work. Import torch in here, not at the top of the file."""


def log(message: str) -> None:
    if launch().rank == 0:
        print(message, file=sys.stderr, flush=True)


def text_table(lines: Sequence[Sequence[str]]) -> str:
    """Aligned columns under a heading line. Nothing is wrapped or cut, whatever the terminal."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in ruled)
