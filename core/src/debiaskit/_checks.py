"""Range checks for settings, worded for the command line."""

import math


class SettingError(ValueError):
    """A setting has a value that cannot work."""


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_range(
    settings: object, *names: str, low: float, high: float = math.inf, above: bool = False
) -> None:
    """Require the named fields to be None or in [low, high]; `above` excludes `low` itself."""
    for name in names:
        value = getattr(settings, name)
        if value is None:
            continue
        if not (math.isfinite(value) and low <= value <= high) or (above and value == low):
            wanted = f"above {low}" if above else f"at least {low}"
            if high < math.inf:
                wanted = f"in {'(' if above else '['}{low}, {high}]"
            raise SettingError(f"{flag(name)} must be {wanted}, got {value}")
