"""CelebA's two lists, as the official text files or as Kaggle's CSV."""

import codecs
import difflib
import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from debiaskit.harness import UserError
from debiaskit.harness.files import Source, open_source

_SIGNS = {"1": "+", "-1": "-", "0": "-"}
_SEPARATORS = str.maketrans(',;"', "   ")


class Lists(NamedTuple):
    """Images go by their names without the extension."""

    attributes: list[str]
    signs: dict[str, str]
    """For each image, + or - for each attribute."""
    partitions: dict[str, int]

    def column(self, flag: str, name: str) -> int:
        spelt = [attribute.lower() for attribute in self.attributes]
        if (wanted := name.strip().lower().replace(" ", "_").replace("-", "_")) in spelt:
            return spelt.index(wanted)
        containing = [each for each in spelt if wanted in each]
        nearest = dict.fromkeys(containing + difflib.get_close_matches(wanted, spelt, 3, 0.5))
        names = [self.attributes[spelt.index(each)] for each in nearest]
        hint, listed = ("the nearest are", names) if names else ("choose from", self.attributes)
        raise UserError(f"{flag} {name} is no attribute of CelebA; {hint}: {', '.join(listed)}")

    def digest(self) -> str:
        rows = [(key, signs, self.partitions[key]) for key, signs in sorted(self.signs.items())]
        return hashlib.sha256(repr([self.attributes, rows]).encode()).hexdigest()[:16]


def read_lists(attributes: Source, partitions: Source) -> Lists:
    names: list[str] = []
    signs, parts = {}, {}
    for where, cells in _rows(attributes):
        if not names and len(cells) > 1:  # the official file begins with a count
            names = [cell for cell in cells if cell.lower() != "image_id"]
        elif names and len(cells) == 1 + len(names) and _SIGNS.keys() >= set(cells[1:]):
            signs[key_of(cells[0])] = "".join(map(_SIGNS.__getitem__, cells[1:]))
        elif names:
            raise UserError(f"{where} is not a file name and {len(names)} values of 1 or -1")
    for where, cells in _rows(partitions):
        if len(cells) == 2 and cells[1] in ("0", "1", "2"):
            parts[key_of(cells[0])] = int(cells[1])
        elif parts or cells[0].lower() != "image_id":
            raise UserError(f"{where} is not a file name and 0, 1 or 2")
    if not signs:
        raise UserError(f"{attributes} lists no images; fetch it again")
    if unplaced := signs.keys() - parts.keys():
        raise UserError(
            f"{partitions} lacks {len(unplaced):,} images that {attributes.name} has, such as "
            f"{min(unplaced)}; it may be cut off"
        )
    return Lists(names, signs, parts)


def key_of(name: str) -> str:
    return PurePosixPath(name).stem


def _rows(source: Source) -> Iterator[tuple[str, list[str]]]:
    with open_source(source) as file:
        content = file.read()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace").translate(_SEPARATORS)
    for number, line in enumerate(text.splitlines(), start=1):
        if cells := line.split():
            yield f"{source}, line {number},", cells
