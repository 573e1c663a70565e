"""Where torchrun placed this process. This imports no torch."""

import os
from typing import NamedTuple


class Launch(NamedTuple):
    rank: int = 0
    size: int = 1
    local_rank: int = 0


def launch() -> Launch:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return Launch()
    return Launch(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))
