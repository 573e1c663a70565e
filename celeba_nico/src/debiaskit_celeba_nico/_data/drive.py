"""Downloads from Google Drive, which answers with a web page once a file is too popular."""

import http.client
import re
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple

from debiaskit.harness import RemoteFile, UserError, fetch

_URL = "https://drive.usercontent.google.com/download?id={}&export=download&confirm=t"
_QUOTA = re.compile(rb"quota|too many users", re.IGNORECASE)
_PAGE_BYTES = 1 << 16


class DriveFile(NamedTuple):
    name: str
    drive_id: str
    md5: str

    def download(self, data: Path, subfolder: str, by_hand: str) -> Path:
        """`by_hand` says what to place where if this fails."""
        url = _URL.format(self.drive_id)
        if is_quota_page(_beginning(url)):
            raise UserError(
                f"{self.name} could not be downloaded: its daily quota on Google Drive is used "
                f"up. Try again tomorrow, or {by_hand}"
            )
        try:
            return fetch(RemoteFile(self.name, f"md5:{self.md5}", [url]), data, subfolder)
        except UserError as error:
            raise UserError(f"{error}. For the whole set, {by_hand}") from None


def is_quota_page(beginning: bytes) -> bool:
    return beginning.lstrip().startswith(b"<") and bool(_QUOTA.search(beginning))


def refuse_saved_quota_pages(folder: Path, names: list[str], by_hand: str) -> None:
    """Other downloaders save the page under the name of the file."""
    for path in (path for name in names for path in folder.glob(f"**/{name}")):
        with path.open("rb") as file:
            if is_quota_page(file.read(_PAGE_BYTES)):
                raise UserError(
                    f"{path} is not the data, but Google Drive's page saying that its quota is "
                    f"used up. Delete it, and {by_hand}"
                )


def _beginning(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return response.read(_PAGE_BYTES)
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.read(_PAGE_BYTES)
    except (OSError, http.client.HTTPException):
        return b""  # the download itself will say why
