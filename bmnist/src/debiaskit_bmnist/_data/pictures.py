"""Users' image files, made to look like the training digits."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from debiaskit.harness.vision import read_image
from debiaskit_bmnist._data.official import SIDE


def read_picture(path: Path, invert: bool | None) -> NDArray[np.float32]:
    """[3, 28, 28] in [−1, 1]. With `invert` None, it is inverted if its ink is the darker part."""
    image = read_image(path)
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
