"""Word vectors in GloVe's text format."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from debiaskit.harness._archives import RemoteZip, fetch_zip
from debiaskit.harness._config import word_width
from debiaskit.harness._errors import UserError
from debiaskit.harness._sources import Source, find_source, open_source

_RELEASES = {
    "6B": RemoteZip(
        "https://nlp.stanford.edu/data/glove.6B.zip",
        "glove",
        862_182_613,
        "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    ),
    "840B": RemoteZip(
        "https://nlp.stanford.edu/data/glove.840B.300d.zip",
        "glove",
        2_176_768_927,
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
    ),
}


def glove_downloads(data: Path, name: str | None) -> list[RemoteZip]:
    """The archive that has vectors such as "6B.300d", unless they lie under `data` already."""
    if name is None or find_source(data, "glove", f"glove.{name}.txt"):
        return []
    if name in ("6B.50d", "6B.100d", "6B.200d", "6B.300d", "840B.300d"):
        return [_RELEASES[name.partition(".")[0]]]
    raise UserError(
        f"--glove {name} is no release that we can download (such as 6B.300d), and "
        f"{data / 'glove'} has no glove.{name}.txt"
    )


def load_glove(data: Path, name: str, words: Sequence[str]) -> NDArray[np.float32]:
    """`read_word_vectors` from that release, which is downloaded if need be."""
    archives = [fetch_zip(archive, data) for archive in glove_downloads(data, name)]
    if not (source := find_source(data, "glove", f"glove.{name}.txt")):
        raise UserError(f"{archives[0]} has no glove.{name}.txt; delete it and fetch it again")
    return read_word_vectors(source, words, word_width(name))


def read_word_vectors(
    source: Source | Path, words: Sequence[str], width: int
) -> NDArray[np.float32]:
    """A row for each of `words`; zeros for one that the file lacks."""
    wanted = {word.encode(errors="replace"): row for row, word in enumerate(words)}
    vectors = np.zeros((len(words), width), np.float32)
    read_any = False
    with open_source(source) as file:
        for number, line in enumerate(file, start=1):
            word, _, rest = line.removeprefix(codecs.BOM_UTF8).strip(b" \r\n").partition(b" ")
            count = rest.count(b" ") + 1
            if not rest and not word:
                continue
            if number == 1 and count == 1 < width and word.isdigit():
                continue  # word2vec's header
            # Later lines may be longer: a few words of the 840B release contain spaces.
            if count < width or (count > width and not read_any):
                raise UserError(
                    f"{source}, line {number}, has {count} numbers and not {width}; "
                    "the file is cut off, or its vectors have another width"
                )
            read_any = True
            if count == width and word in wanted:
                vectors[wanted.pop(word)] = _numbers(rest, f"{source}, line {number},")
    if not read_any:
        raise UserError(f"{source} is empty; fetch it again")
    return vectors


def _numbers(text: bytes, where: str) -> list[float]:
    try:
        return [float(number) for number in text.split(b" ")]
    except ValueError:
        raise UserError(f"{where} is not a word followed by numbers") from None
