"""Users' image files, made to look like the training digits."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from debiaskit.harness import UserError
from debiaskit_bmnist._data.official import SIDE

# Named, because Pillow would hand some other formats to an outside program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named; for a folder, the images in it and below it."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = (p for p in path.rglob("[!.]*") if p.suffix.lower() in _SUFFIXES and p.is_file())
        if not (pictures := sorted(inside)):
            raise UserError(f"{path} holds no images ({', '.join(_FORMATS)}); name one that does")
        found += pictures
    return found


def read_picture(path: Path, invert: bool | None) -> NDArray[np.float32]:
    """[3, 28, 28] in [−1, 1]. With `invert` None, it is inverted if its ink is the darker part."""
    try:
        with Image.open(path, formats=_FORMATS) as file:
            image = _opaque(ImageOps.exif_transpose(file))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or f"it is no readable {', '.join(_FORMATS)} file"
        if isinstance(error, Image.DecompressionBombError):
            cause = "it has too many pixels"
        raise UserError(f"{path} cannot be read: {cause}; fix it or leave it out") from None

    width, height = (max(1, round(SIDE * length / max(image.size))) for length in image.size)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BOX))
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    ground = np.median(edge, axis=0)
    square = np.tile(ground, (SIDE, SIDE, 1))
    top, left = ((SIDE - length) // 2 for length in pixels.shape[:2])
    square[top : top + len(pixels), left : left + pixels.shape[1]] = pixels
    if pixels.mean() < ground.mean() if invert is None else invert:
        square = 255 - square
    return (square.transpose(2, 0, 1) / 127.5 - 1).astype(np.float32)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip instead of scaling
        values = np.asarray(image)
        image = Image.fromarray((values // (257 if values.max() > 255 else 1)).astype(np.uint8))
    layers = image.convert("RGBA")
    values = np.asarray(layers)
    visible = values[values[..., 3] > 127][:, :3]
    ground = "black" if visible.size and visible.mean() > 127 else "white"  # so that the ink shows
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), layers).convert("RGB")
