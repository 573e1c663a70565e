"""Downloads zip files that are too large to start again, or that have no published checksum.

pooch cannot resume. Here the length, the zip's directory and any known checksum are checked on
arrival, and each member's CRC when it is read.
"""

import hashlib
import http.client
import urllib.error
import urllib.request
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from debiaskit.harness._download import writable_place
from debiaskit.harness._errors import UserError
from debiaskit.harness._output import log
from debiaskit.harness._progress import progress_bar
from debiaskit.harness._space import gigabytes, require_space


@dataclass(frozen=True)
class RemoteZip:
    """A published archive of about `size` bytes, which belongs in that subfolder of the data."""

    url: str
    subfolder: str
    size: float
    sha256: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def still_to_fetch(self, data: Path) -> float:
        """About how many bytes `fetch_zip` would download."""
        target = _place(self, data)
        return 0 if target.is_file() else max(0, self.size - _length(_beside(target, "partial")))


def fetch_zip(archive: RemoteZip, data: Path) -> Path:
    """The archive under `data`, downloaded if need be. A broken download goes on where it ended."""
    if (target := _place(archive, data)).is_file():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, version = _beside(target, "partial"), _beside(target, "version")
    with FileLock(_beside(target, "lock")):
        if target.is_file():
            return target
        require_space(target.parent, archive.still_to_fetch(data), archive.name)
        log(f"downloading {archive.url} (about {gigabytes(archive.size)})")
        try:
            _continue(archive.url, partial, version)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = str(getattr(error, "code", None) or getattr(error, "reason", error))
        else:
            version.unlink(missing_ok=True)
            if not (cause := _fault(archive, partial)):
                return partial.replace(target)
            partial.unlink()
    raise UserError(
        f"{archive.url} could not be downloaded ({cause}). Repeat the command to go on, or fetch "
        f"{archive.name} by hand and put it in {data / archive.subfolder}"
    )


def announce(archives: Iterable[RemoteZip], data: Path, to_store: float) -> float:
    """Say how much will be downloaded, and stored besides. Returns the bytes in all."""
    to_fetch = sum(archive.still_to_fetch(data) for archive in dict.fromkeys(archives))
    if to_fetch:
        besides = f"; to store besides: about {gigabytes(to_store)}" if to_store else ""
        log(f"to download: about {gigabytes(to_fetch)}{besides}")
    return to_fetch + to_store


def _continue(url: str, partial: Path, version: Path) -> None:
    # With If-Range, a server whose file has changed sends all of it.
    have, tag = _length(partial), version.read_text(encoding="utf-8") if version.exists() else ""
    headers = {"Range": f"bytes={have}-", "If-Range": tag} if have and tag else {}
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=60)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and headers:
            return  # nothing was left
        raise
    if response.status != http.HTTPStatus.PARTIAL_CONTENT:
        have = 0
    with response, partial.open("ab" if have else "wb") as file:
        tag = response.headers["ETag"] or response.headers["Last-Modified"] or ""
        version.write_text(tag, encoding="utf-8")
        total = have + int(response.headers["Content-Length"] or 0)
        with progress_bar(url.rpartition("/")[2], total, have) as show_progress:
            while block := response.read(1 << 20):
                have += file.write(block)
                show_progress(have)
    if have < total:
        raise OSError(f"it ended after {have} of {total} bytes")


def _fault(archive: RemoteZip, path: Path) -> str:
    if not zipfile.is_zipfile(path):
        return "it sent something else than a zip file"
    with path.open("rb") as file:
        if archive.sha256 and hashlib.file_digest(file, "sha256").hexdigest() != archive.sha256:
            return "it sent another zip file: the checksum is wrong"
    return ""


def _place(archive: RemoteZip, data: Path) -> Path:
    relative = f"{archive.subfolder}/{archive.name}"
    return data / relative if (data / relative).is_file() else writable_place(data, relative)


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name}.{ending}")


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
