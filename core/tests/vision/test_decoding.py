import shutil

import numpy as np
import pytest
from PIL import Image

from debiaskit.harness.vision import _decoded, decode_once, list_images


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def decoded(folder):
    rows = decode_once(list_images(folder), 8, folder.parent, "cache")
    return rows[np.arange(len(rows))], rows.notes


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "L"),
        ("a.PNG", "RGBA"),
        ("a.JPG", "CMYK"),
        ("a.png", "P"),
        ("a.gif", "P"),
        ("a.png", "1"),
    ],
)
def test_ordinary_images_read_alike(folder, name, mode):
    halves = np.zeros((32, 64), np.uint8)
    halves[:16] = 255
    Image.fromarray(halves).convert(mode).save(folder / name)
    (pixels,), notes = decoded(folder)
    assert (pixels[:3].min() > 240, pixels[5:].max() < 15, notes["broken"]) == (True, True, [])


def test_a_photograph_is_turned_upright(folder):
    on_its_side, exif = np.zeros((64, 64), np.uint8), Image.Exif()
    on_its_side[:, :32], exif[0x0112] = 255, 6
    Image.fromarray(on_its_side).save(folder / "a.jpg", exif=exif)
    (pixels,), _ = decoded(folder)
    assert pixels[:3].min() > 240 > 15 > pixels[5:].max()


def test_strays_are_ignored_and_broken_files_are_named(folder, monkeypatch):
    for name in ("Thumbs.db", "._a.png", "__MACOSX/a.png", ".thumbnails/a.png", "b.jpg"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("x")
    (folder / "loop").symlink_to(folder)
    Image.new("L", (9, 9)).save(folder / "a.png")
    Image.new("L", (99, 99)).save(folder / "c.png")
    monkeypatch.setattr(_decoded, "MAX_PIXELS", 1000)
    assert [file.name for file in list_images(folder)] == ["a.png", "b.jpg", "c.png"]
    (first, unreadable), (second, large) = decoded(folder)[1]["broken"]
    assert (first, second, "no readable" in unreadable, "too many" in large) == (1, 2, True, True)


def test_the_cache_follows_the_files_and_is_made_again_if_cut_off(folder, capsys):
    Image.new("L", (9, 9), 7).save(folder / "a.png")
    _, notes = decoded(folder)
    decoded(folder)
    assert capsys.readouterr().err.count("decoding") == 1
    (cache,) = folder.parent.glob("cache/*.rows")
    cache.write_bytes(cache.read_bytes()[:50])
    assert (decoded(folder)[0] == 7).all()

    shutil.make_archive(folder.parent / "zipped/all", "zip", folder)
    assert decoded(folder.parent / "zipped")[1] == notes
    Image.new("L", (10, 10), 9).save(folder / "a.png")
    assert (decoded(folder)[0] == 9).all()
