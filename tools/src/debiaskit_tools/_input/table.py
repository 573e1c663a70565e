"""A table of images."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

from debiaskit.harness import UserError
from debiaskit_tools._image_commands import OnImages
from debiaskit_tools._input.collection import SPLIT_NAMES, Collection, Item, Notes, some
from debiaskit_tools._input.columns import Roles, find_header, find_roles
from debiaskit_tools._input.sheets import Rows, read_sheets

_SPLITS = SPLIT_NAMES | {"0": "train", "1": "val", "2": "test", "": ""}  # Waterbirds, CelebA


def read_table(asked: OnImages) -> Collection:
    header, body = _header_and_body(asked)
    roles, notes = find_roles(header, body, asked), Notes()
    named = {"images": [roles.path], "labels": [roles.label], "groups": roles.groups}
    named["split"] = [] if roles.split is None else [roles.split]
    said = (f"{role} from {', '.join(header[n] for n in at)}" for role, at in named.items() if at)
    notes.say(f"Columns: {'; '.join(said)}.")
    others = [n for n, name in enumerate(header) if name and n not in roles[:3]]
    items = _items(asked.input, body, roles, others, notes)
    columns, groups = ([header[n] for n in places] for places in (others, roles.groups))
    return Collection(items, notes, columns, groups, groups_guessed=not asked.group)


def _header_and_body(asked: OnImages) -> tuple[list[str], Rows]:
    path, sheets = asked.input, read_sheets(asked.input)
    if asked.sheet is not None:
        if asked.sheet not in sheets:
            raise UserError(f"--sheet {asked.sheet} is not in {path}; it has: {some(list(sheets))}")
        sheets = {asked.sheet: sheets[asked.sheet]}
    found = ((name, find_header(rows, asked)) for name, rows in sheets.items())
    tables = {name: sheets[name][at:] for name, at in found if at is not None}
    if len(tables) > 1:
        raise UserError(f"{path} has a table in each of {some(list(tables))}; choose with --sheet")
    if not tables:
        raise UserError(
            f"{path} has no header: a row of column names, such as path and label, must stand "
            "above the rows that name image files"
        )
    (((_, header), *body),) = tables.values()
    if not body:
        raise UserError(f"{path} has a header, but no rows")
    for line, cells in body:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, row {line}, has more cells than the header has names; put quotes around "
                "a value that holds the separator, or name every column"
            )
    return header, [(line, cells + [""] * (len(header) - len(cells))) for line, cells in body]


def _items(table: Path, body: Rows, roles: Roles, others: list[int], notes: Notes) -> list[Item]:
    items, skipped = [], defaultdict(list)
    splits = ["" if roles.split is None else cells[roles.split].casefold() for _, cells in body]
    if unknown := sorted(set(splits) - _SPLITS.keys()):
        raise UserError(
            f"the split column of {table} has {some(unknown)}; use train, val and test (or 0, 1 "
            "and 2), or rename the column to have a split made"
        )
    has_split = any(splits)
    for (line, cells), split in zip(body, splits, strict=True):
        name = PurePosixPath(cells[roles.path].replace("\\", "/")).as_posix()
        if _swallowed_rows(cells, roles):
            raise UserError(f"{table}, row {line} or above: a quote is never closed")
        if not cells[roles.path]:
            skipped["no_path", "Rows that name no file"].append(f"row {line}")
        elif not cells[roles.label]:
            skipped["no_label", "Images with an empty label"].append(name)
        elif has_split and not split:
            skipped["no_split", "Images with an empty split"].append(name)
        elif (path := _existing(table.parent, name)) is None:
            skipped["missing", "Files that are missing"].append(name)
        else:
            rest = tuple(cells[place] for place in others)
            items.append(Item(name, path, cells[roles.label], _SPLITS[split], rest))
    for (key, what), names in skipped.items():
        notes.count(key, f"{what} are left out", names)
    if not items:
        raise UserError(
            f"no row of {table} has both a label and a file that exists. Paths count from the "
            f"table's folder, {table.absolute().parent}"
        )
    return items


def _swallowed_rows(cells: list[str], roles: Roles) -> bool:
    """A remark may have several lines, but not lines that each name a file like this row's."""
    suffix = PurePosixPath(cells[roles.path]).suffix or "\0"
    broken = [place for place, cell in enumerate(cells) if "\n" in cell]
    return any(n in roles[:3] or suffix in cells[n].partition("\n")[2] for n in broken)


def _existing(folder: Path, name: str) -> Path | None:
    for spelt in (name, unicodedata.normalize("NFD", name)):  # as macOS stores accents
        try:
            if (path := folder / spelt).is_file():
                return path
        except OSError:  # a name that is too long
            return None
    return None
