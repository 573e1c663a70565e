"""The repository's tasks, for the scripts and tests that go through them all."""

import pkgutil
import runpy
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # extras.py comes here from environments without the harness
    from debiaskit.harness import Task

ROOT = Path(__file__).resolve().parents[1]


def about(folder: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"]


PROJECTS = sorted(path.parent.name for path in ROOT.glob("[!.]*/pyproject.toml"))
TASKS = [name for name in PROJECTS if "debiaskit.tasks" in about(name).get("entry-points", {})]


def load_task(name: str) -> "Task":
    return pkgutil.resolve_name(about(name)["entry-points"]["debiaskit.tasks"][name])


def write_tiny_data(name: str, data: Path) -> None:
    """The files that a task's smoke preset reads, if its tests have a function to write them."""
    if (conftest := ROOT / name / "tests/conftest.py").exists():
        runpy.run_path(str(conftest)).get("write_tiny_data", lambda data: None)(data)
