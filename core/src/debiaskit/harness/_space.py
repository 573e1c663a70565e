"""Checks the disk before work that would fill it."""

import math
import shutil
from pathlib import Path

from debiaskit.harness._download import nearest_existing
from debiaskit.harness._errors import UserError


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"


def require_space(folder: Path, size: float, purpose: str) -> None:
    """Refuse unless the disk of `folder`, which need not exist yet, has `size` bytes free."""
    if (free := shutil.disk_usage(nearest_existing(folder)).free) < size:
        raise UserError(
            f"{purpose} needs {gigabytes(size)} in {folder}, which has {gigabytes(free)} free; "
            "make room, or point --data at a larger disk"
        )
