"""What each preset changes of the defaults."""

from collections.abc import Mapping
from typing import Any

from debiaskit_adv_squad._config import Config

# λ starts at 0. The authors move it once an epoch, which is too coarse for a short run.
_ALWAYS = {"strength_by": "step", "strength_from": 0}
_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {"limit": 64, "width": 8, "epochs": 2, "epoch_steps": 3, "batch_size": 8},
    "quick": {},
    "cpu": {
        "glove": "6B.50d",
        "width": 48,
        "dropout": 0.1,
        "epochs": 2,
        "epoch_steps": None,
        "lr": 3e-3,
    },
    "paper": {
        "glove": "840B.300d",
        "width": 100,
        "word_features": False,
        "dropout": 0.2,
        "epochs": 35,
        "epoch_steps": None,
        "batch_size": 64,
        "sort_by_length": False,
        "optimizer": "adadelta",
        "lr": 0.5,
        "lr_schedule": "constant",
        "strength_by": "epoch",
    },
}


def preset_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    return _ALWAYS | _PRESETS[flags.get("preset", Config.preset)]
