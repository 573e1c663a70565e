"""One digit, saved in the ways that people save images."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from debiaskit.harness import UserError
from debiaskit.harness.vision import find_images
from debiaskit_bmnist._data.ink import embedded_digits
from debiaskit_bmnist._data.pictures import read_picture

GREY = embedded_digits("test").grey[0] // 5 * 4
DIGIT = Image.fromarray(GREY)


def save_on_its_side(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # "turn clockwise to view"
    DIGIT.rotate(90).save(path, exif=exif, quality=98)


def save_as_black_on_transparent(path):
    Image.merge("LA", (Image.new("L", DIGIT.size), DIGIT)).save(path)


WAYS = {
    "plain.png": DIGIT.save,
    "palette.gif": DIGIT.save,
    "photo.JPG": save_on_its_side,
    "print.tiff": DIGIT.convert("CMYK").save,
    "on paper.bmp": ImageOps.invert(DIGIT).save,
    "drawing.png": save_as_black_on_transparent,
    "16 bits.png": Image.fromarray(GREY.astype(np.uint16) * 257).save,
    "large.png": DIGIT.resize((280, 280), Image.Resampling.NEAREST).save,
    "narrow.png": DIGIT.crop((3, 0, 25, 28)).save,
}


@pytest.mark.parametrize("name", WAYS)
def test_it_reads_as_the_training_digit(tmp_path, name):
    WAYS[name](tmp_path / name)
    (path,) = find_images([tmp_path])
    assert np.abs(read_picture(path, None) - (GREY / 127.5 - 1)).max() < 0.06


@pytest.mark.parametrize("content", [b"", b"not a picture", b"\x89PNG\r\n\x1a\n\0\0"])
def test_what_is_no_image_is_named(tmp_path, content):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UserError, match=r"a\.png cannot be read"):
        read_picture(tmp_path / "a.png", None)


def test_a_folder_without_images_is_named(tmp_path):
    Path(tmp_path, "._a.png").write_bytes(b"what macOS leaves beside a file")
    with pytest.raises(UserError, match="holds no images"):
        find_images([tmp_path])
