import importlib
import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from debiaskit import harness


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """The toy task's module, which child processes can import too."""
    folder = str(Path(__file__).parents[1] / "toy")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("debiaskit_toy")


@pytest.fixture
def cli(toy, capsys):
    """Runs a command line of the toy task, in an empty folder."""

    def run(line):
        return Outcome(harness.main(toy.TASK, line.split()), *capsys.readouterr())

    return run
