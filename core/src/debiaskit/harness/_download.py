"""Finds a data set's files, or downloads and verifies them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from debiaskit.harness._errors import UserError
from debiaskit.harness._output import log


@dataclass(frozen=True)
class RemoteFile:
    """A published file. `checksum` is "md5:..." or "sha256:..."; `urls` are tried in order.

    Where no checksum is known, the caller must check what arrives, and delete it if it is bad.
    """

    name: str
    checksum: str | None
    urls: Sequence[str]


def data_dir(chosen: Path | None = None) -> Path:
    """`--data`, else $DEBIASKIT_DATA, else the user's cache folder."""
    return Path(chosen or os.environ.get("DEBIASKIT_DATA") or _cache()).expanduser()


def fetch(file: RemoteFile, data: Path, subfolder: str) -> Path:
    """The file under `data`, downloaded if need be; into the cache where `data` is read-only.

    A file that is already there is returned unchecked: people re-pack their copies, so the
    reader must check its structure.
    """
    wanted = data / subfolder / file.name
    if wanted.is_file():
        return wanted
    target = writable_place(data, f"{subfolder}/{file.name}")
    if target.is_file():
        return target

    import pooch  # slow to import, and rarely needed

    pooch.get_logger().setLevel("WARNING")
    failures = []
    for url in file.urls:
        log(f"downloading {url}")
        try:
            with _DownloadBar(file.name) as bar:
                downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=30)
                pooch.retrieve(url, file.checksum, file.name, target.parent, downloader=downloader)
        except ValueError:
            failures.append(f"{url} sent something else than the file (wrong checksum)")
        except OSError as error:
            response = getattr(error, "response", None)
            cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
            failures.append(f"{url} failed ({cause})")
        else:
            return target
    raise UserError(
        f"{file.name} could not be downloaded: {'; '.join(failures)}. Fetch it by hand and put it "
        f"in {wanted.parent}, or point --data at a folder that has {subfolder}/{file.name}"
    )


def writable_place(data: Path, relative: str) -> Path:
    """That path under `data`, or under the user's cache folder where `data` is read-only."""
    return (data if _writable((data / relative).parent) else _cache()) / relative


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _cache() -> Path:
    return platformdirs.user_cache_path("debiaskit")


def _writable(folder: Path) -> bool:
    nearest = nearest_existing(folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK)


class _DownloadBar:
    """Our progress display, behind the interface that pooch expects of tqdm."""

    def __init__(self, label: str) -> None:
        from debiaskit.harness._progress import new_display

        self.total = 0
        self._display = new_display()
        self._bar = self._display.add_task(label)

    def __enter__(self) -> "_DownloadBar":
        if not self._display.disable:
            self._display.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._display.disable:
            self._display.stop()

    def update(self, size: int) -> None:
        self._display.update(self._bar, total=self.total or None, advance=size)

    def reset(self) -> None:
        self._display.reset(self._bar)

    def close(self) -> None:
        """pooch calls this only on success, so leaving the context does the closing."""
