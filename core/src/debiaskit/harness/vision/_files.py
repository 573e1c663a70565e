"""Users' image files, however they were saved."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from debiaskit.harness._errors import UserError

# Named, because Pillow would hand some other formats to an outside program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named; for a folder, the images in it and below it."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = (p for p in path.rglob("[!.]*") if p.suffix.lower() in _SUFFIXES and p.is_file())
        if not (images := sorted(inside)):
            raise UserError(f"{path} holds no images ({', '.join(_FORMATS)}); name one that does")
        found += images
    return found


def read_image(path: Path) -> Image.Image:
    """Upright and in RGB. What is transparent becomes black or white, whichever contrasts."""
    try:
        with Image.open(path, formats=_FORMATS) as file:
            return _opaque(ImageOps.exif_transpose(file))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or f"it is no readable {', '.join(_FORMATS)} file"
        if isinstance(error, Image.DecompressionBombError):
            cause = "it has too many pixels"
        raise UserError(f"{path} cannot be read: {cause}; fix it or leave it out") from None


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip instead of scaling
        values = np.asarray(image)
        image = Image.fromarray((values // (257 if values.max() > 255 else 1)).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    layers = image.convert("RGBA")
    values = np.asarray(layers)
    visible = values[values[..., 3] > 127][:, :3]
    ground = "black" if visible.size and visible.mean() > 127 else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), layers).convert("RGB")
