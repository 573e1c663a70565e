"""What each preset changes of the defaults."""

from collections.abc import Mapping
from typing import Any

from debiaskit_vqa._config import BIASES, ONLY_LOSS, Config

_PAPERS_RECIPE = {"width": 1024, "epochs": 20, "batch_size": 512, "lr": 1e-3}
_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {"width": 32, "epochs": 2, "epoch_steps": 3, "batch_size": 32, "min_count": 1},
    "quick": {},
    "cpu": _PAPERS_RECIPE,
    "paper": _PAPERS_RECIPE | {"dataset": "vqa-cp-v2", "glove": "6B.300d"},
}


def preset_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    preset, method = flags.get("preset", Config.preset), flags.get("method", Config.method)
    settings = {"bias": BIASES.get(method, (None,))[0], **_PRESETS[preset]}
    if preset == "smoke" and flags.get("dataset", Config.dataset) == "easy-vqa":
        settings |= {"limit": 40, "backbone": "pixels"}
    # The paper's rows differ in their loss. The short presets give all the same one, if they can.
    usual = "bce" if preset == "paper" and method != "ggd-cr" else "ce"
    return settings | {"loss": ONLY_LOSS.get(method, usual)}
