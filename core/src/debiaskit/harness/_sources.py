"""Publishers' and users' files, whether they lie loose or still in their zip."""

import io
import json
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import IO, Any

from debiaskit.harness._download import writable_place
from debiaskit.harness._errors import UserError


@dataclass(frozen=True)
class Source:
    """A file, or a member of the zip file at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @property
    def size(self) -> int:
        """In bytes, unpacked."""
        if self.member is None:
            return self.path.stat().st_size
        with zipfile.ZipFile(self.path) as archive:
            return archive.getinfo(self.member).file_size

    @classmethod
    def within(cls, path: Path, pattern: str) -> "list[Source]":
        """The members of a zip file whose names match; any other file stands for itself."""
        if path.suffix.lower() != ".zip":
            return [cls(path)]
        with _explained(path), zipfile.ZipFile(path) as archive:
            members = [cls(path, name) for name in sorted(archive.namelist())]
        return [m for m in members if fnmatch(m.name, pattern) and not m.name.startswith(".")]


def find_source(data: Path, subfolder: str, name: str) -> Source | None:
    """The file of this name in or below that part of the data folder, or in a zip there."""
    folders = dict.fromkeys([data / subfolder, writable_place(data, f"{subfolder}/{name}").parent])
    for folder in folders:
        for pattern in (name, f"*/{name}", f"*/*/{name}"):  # archives unpack into folders
            if found := sorted(folder.glob(pattern)):
                return Source(found[0])
    zips = (path for folder in folders for path in sorted(folder.glob("[!.]*.zip")))
    return next((member for path in zips for member in Source.within(path, name)), None)


@contextmanager
def open_source(source: Source | Path) -> Iterator[IO[bytes]]:
    """Its bytes, as a stream. A missing file or a damaged zip raises `UserError`."""
    source = Source(source) if isinstance(source, Path) else source
    with _explained(source):
        if source.member is None:
            with source.path.open("rb", buffering=1 << 20) as file:
                yield file
        else:
            with zipfile.ZipFile(source.path) as archive, archive.open(source.member) as member:
                yield io.BufferedReader(member, 1 << 20)  # type: ignore[type-var]


def read_user_json(
    source: Source | Path, compact: Callable[[dict[str, Any]], Any] | None = None
) -> Any:
    """JSON in UTF-8, -16 or -32, with or without a byte order mark.

    `compact` replaces each object as it is parsed, so that a huge file need not fit as dicts.
    """
    with open_source(source) as file:
        try:
            return json.load(file, object_hook=compact)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{source} is not JSON, or is cut off ({error}); fix it or fetch it again"
            ) from None


def as_text(value: object) -> str | None:
    """A string, or a whole number's digits (data frames write 7 as 7.0); else None."""
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        value = str(int(value))
    return sys.intern(value) if isinstance(value, str) else None


@contextmanager
def _explained(source: Source | Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise UserError(f"{source} cannot be read: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(
            f"{source} is damaged or cut off ({error}); delete it and fetch it again"
        ) from None
