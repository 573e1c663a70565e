"""The user's images with what is known of them, and what was odd about them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from debiaskit.harness import log

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_NAMED = 8


class Item(NamedTuple):
    name: str
    """As the input has it, with /."""
    path: Path
    label: str
    split: str = ""
    cells: tuple[str, ...] = ()
    """Its values in `Collection.columns`."""


@dataclass
class Notes:
    """Each is said at once, and kept for the result and the report."""

    lines: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)

    def say(self, line: str) -> None:
        log(line)
        self.lines.append(line)

    def count(self, key: str, what: str, names: Sequence[str]) -> None:
        if names:
            self.counts[key] = self.counts.get(key, 0) + len(names)
            self.say(f"{what} ({len(names):,}): {some(names)}")


@dataclass
class Collection:
    items: list[Item]
    notes: Notes
    columns: list[str] = field(default_factory=list)
    """A table's columns besides the path, the label and the split."""
    groups: list[str] = field(default_factory=list)
    """Those of them that may be a shortcut."""
    groups_guessed: bool = False

    def column(self, name: str) -> list[str]:
        place = self.columns.index(name)
        return [item.cells[place] for item in self.items]


def some(names: Sequence[Any]) -> str:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(map(str, names[:_NAMED])) + rest


def one_spelling(values: Sequence[str], of: str, notes: Notes) -> list[str]:
    """Values that differ only in case become the commonest of their spellings."""
    counts, usual = Counter(values), dict[str, str]()
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        usual.setdefault(value.casefold(), value)
    changed = [value for value in sorted(counts) if usual[value.casefold()] != value]
    merged = [f"{value} as {usual[value.casefold()]} ({counts[value]:,}×)" for value in changed]
    notes.count("respelt", f"Values of {of} that differ only in case are read as one", merged)
    return [usual[value.casefold()] for value in values]
