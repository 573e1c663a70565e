"""The `--out` folder of audit and fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from debiaskit.harness import UserError
from debiaskit.harness.files import read_json


def check_output(out: Path, verb: str) -> None:
    """Refuse a folder that holds anything but this verb's earlier work."""
    if out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file; name a folder")
    if (out / "config.json").is_file() and read_json(out / "config.json", "task")["task"] == verb:
        return
    if any(out.glob("[!.]*")):
        raise UserError(f"--out {out} holds files that {verb} did not write; name an empty folder")


@contextmanager
def holding(out: Path, verb: str) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        held = FileLock(out / ".lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"--out {out} is in use by another {verb}; wait for it") from None
    except OSError as error:
        raise UserError(f"--out {out} cannot be written: {error.strerror}") from None
    with held:
        check_output(out, verb)
        yield
