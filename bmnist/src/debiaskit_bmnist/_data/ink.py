"""Which pixels of MNIST are ink: all that Biased MNIST needs, and small enough to ship.

ink.xz holds 70,000 labels, a byte each, and then 70,000 masks of 98 bytes; the training digits
come first. NOTICE.md, beside it, has its credit and licence.
"""

import functools
import lzma
from importlib import resources
from pathlib import Path

import numpy as np

from debiaskit_bmnist._data.official import SIDE, Digits, Split, official_digits

_TRAIN, _ALL = 60_000, 70_000


def embedded_digits(split: Split) -> Digits:
    """Digits whose pixels are 0 or 255."""
    content = np.frombuffer(_content(), np.uint8)
    part = slice(_TRAIN) if split == "train" else slice(_TRAIN, None)
    masks = np.unpackbits(content[_ALL:].reshape(_ALL, -1)[part], axis=1)
    return Digits(masks.reshape(-1, SIDE, SIDE) * np.uint8(255), content[:_ALL][part], True)


def rebuild_ink(data: Path) -> bytes:
    """The bytes of ink.xz, from the official files under `data`."""
    splits = [official_digits(data, "train"), official_digits(data, "test")]
    labels = [split.labels.tobytes() for split in splits]
    masks = [np.packbits(split.grey > 0).tobytes() for split in splits]
    return lzma.compress(b"".join(labels + masks))


@functools.cache
def _content() -> bytes:
    return lzma.decompress(resources.files(__package__).joinpath("ink.xz").read_bytes())
