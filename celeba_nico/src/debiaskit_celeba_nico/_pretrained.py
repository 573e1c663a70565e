"""Pretrained weights for ResNet-18."""

from pathlib import Path

from torch import Tensor, nn

from debiaskit.harness import UserError
from debiaskit.harness.vision import ResNet18, read_weights


def pretrained_weights(name: str) -> dict[str, Tensor]:
    """All but the head, from a file or from the hub, in torchvision's and timm's layout."""
    path = Path(name).expanduser()
    if not path.exists() and path.suffix not in (".safetensors", ".pth", ".pt", ".bin"):
        path = _download(name if "/" in name else f"timm/{name}")
    found = read_weights(path / "model.safetensors" if path.is_dir() else path, "--pretrained")
    weights = {key: value for key, value in found.items() if not key.startswith("fc.")}
    (model := ResNet18(2)).fc = nn.Identity()
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise UserError(
            f"--pretrained {name} is not a ResNet-18 in the layout of torchvision and timm"
        ) from None
    return model.state_dict()


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, "model.safetensors")
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors")
        )
    except Exception as error:  # the hub raises many kinds
        raise UserError(
            f"--pretrained {repository} could not be downloaded ({type(error).__name__}). Fetch "
            f"model.safetensors from huggingface.co/{repository} and give its path, or train "
            "from scratch with --pretrained None"
        ) from None
