"""An epoch's record, for TensorBoard."""

from pathlib import Path
from typing import Any

from debiaskit.harness._errors import UserError


def require_tensorboard() -> None:
    try:
        import tensorboard  # noqa: F401
    except ImportError:
        raise UserError("--tensorboard needs that package: pip install tensorboard") from None


def log_epoch(folder: Path, record: dict[str, Any]) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder / "tensorboard")) as writer:
        for name, value in (record["train"] | record.get("metrics", {})).items():
            writer.add_scalar(f"{record['stage']}/{name}", value, record["step"])
