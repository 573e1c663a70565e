"""What each preset changes of the defaults."""

from collections.abc import Mapping
from typing import Any

_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {"limit": 200, "rho": 0.9, "epochs": 2, "batch_size": 50},
    "quick": {},
    "cpu": {"rho": 0.999, "epochs": 20},
    "paper": {"rho": 0.999, "epochs": 20},
}


def recipe(flags: Mapping[str, Any]) -> dict[str, Any]:
    return _PRESETS[flags.get("preset", "quick")]
