"""The installed tasks, found by their entry points."""

from importlib.metadata import entry_points

from debiaskit.harness import Task


def task_names() -> list[str]:
    return sorted(entry_points(group="debiaskit.tasks").names)


def find_task(name: str) -> Task | None:
    found = entry_points(group="debiaskit.tasks", name=name.rstrip("/").replace("-", "_"))
    return next((point.load() for point in found), None)
