"""Finds a table's header, and which of its columns is which."""

import difflib
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from debiaskit.harness import UserError
from debiaskit.harness.vision import is_image
from debiaskit_tools._image_commands import OnImages
from debiaskit_tools._input.collection import some
from debiaskit_tools._input.sheets import Rows

_USUAL = {
    "path": r"(image|img|photo|picture)?(file)?(path|name|id)?s?",
    "label": r"(class)?labels?|class(name)?|y|target|category|diagnosis",
    "split": r"(data)?split|(sub)?set|partition",
    "group": r"(sub)?group|place|site|hospital|cent(er|re)|camera|device|scanner|location|sex"
    r"|gender|source|domain|context|background|environment|bias",
}
_SEARCHED_ROWS = 50


class Roles(NamedTuple):
    """Places in a row."""

    path: int
    label: int
    split: int | None
    groups: list[int]


def find_header(rows: Rows, asked: OnImages) -> int | None:
    """Its place among `rows`. What stands above it is a title."""
    top = [cells for _, cells in rows[:_SEARCHED_ROWS]]
    first_image = next((n for n, cells in enumerate(top) if any(map(_names_image, cells))), None)
    above = [n for n, cells in enumerate(top[:first_image]) if sum(map(bool, cells)) > 1]
    label = re.escape(_plain(asked.label)) if asked.label else _USUAL["label"]
    named = [n for n in above if any(re.fullmatch(label, _plain(cell)) for cell in top[n])]
    if first_image is None:
        return named[0] if named else None
    return (named or above)[-1] if above else None


def find_roles(header: Sequence[str], body: Rows, asked: OnImages) -> Roles:
    sample = [cells for _, cells in body[:200]]
    with_images = [n for n in range(len(header)) if any(_names_image(c[n]) for c in sample)]
    if asked.path is not None:
        path = _named(header, "path", asked.path)
    else:
        usual = [n for n in _usual(header, "path") if n in with_images]
        path = _only(header, "path", usual or with_images)
    given = [_named(header, "group", name) for name in asked.group]

    def guesses(role: str, *taken: int | None) -> list[int]:
        return [n for n in _usual(header, role) if n not in (path, *given, *taken)]

    split = None if asked.split is None else _named(header, "split", asked.split)
    if asked.label is None:
        label = _only(header, "label", guesses("label", split))
    else:
        label = _named(header, "label", asked.label)
    if split is None and guesses("split", label):
        split = _only(header, "split", guesses("split", label))
    groups = list(dict.fromkeys(given)) or guesses("group", label, split) * asked.guess_groups
    used = [place for place in (path, label, split, *groups) if place is not None]
    if twice := [header[place] for place in used if used.count(place) > 1]:
        raise UserError(f"the column {twice[0]} is given for two things; choose another for one")
    for place in groups:
        _named(header, "group", header[place])  # refuses a heading that stands twice
    return Roles(path, label, split, groups)


def _named(header: Sequence[str], role: str, name: str) -> int:
    places = [n for n, heading in enumerate(header) if heading == name]
    places = places or [n for n, heading in enumerate(header) if _plain(heading) == _plain(name)]
    if len(places) > 1:
        raise UserError(f"--{role} {name}: the table has {len(places)} such columns; rename one")
    if not places:
        near = difflib.get_close_matches(name, header, 3)
        hint = f"the nearest: {', '.join(near)}" if near else f"it has: {some(header)}"
        raise UserError(f"--{role} {name} is no column of the table; {hint}")
    return places[0]


def _only(header: Sequence[str], role: str, places: Sequence[int]) -> int:
    if len(places) != 1:
        names = some([header[place] for place in places] or header)
        cause = "could each be" if places else "have no usual name for"
        raise UserError(f"the columns {names} {cause} the {role}; choose with --{role} COLUMN")
    return places[0]


def _usual(header: Sequence[str], role: str) -> list[int]:
    names = enumerate(map(_plain, header))
    return [place for place, name in names if name and re.fullmatch(_USUAL[role], name)]


def _plain(heading: str) -> str:
    return re.sub(r"[\s_.:-]", "", heading).casefold()


def _names_image(cell: str) -> bool:
    return is_image(PurePosixPath(cell.replace("\\", "/").rpartition("/")[2]))
