"""The region features that people have: two TSV layouts, and the HDF5 files made from them."""

import binascii
import codecs
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from debiaskit.harness import UserError
from debiaskit.harness.arrays import digest, unpickle_arrays
from debiaskit.harness.files import Source, find_source, open_source, writable_place
from debiaskit.harness.regions import Regions, RegionSource, RegionStore, convert, source_key
from debiaskit_vqa._data.records import image_id

_RELEASES = (
    ("trainval_resnet101_faster_rcnn_genome_36.tsv",),
    ("train2014_obj36.tsv", "val2014_obj36.tsv"),
    ("trainval36.hdf5",),
    ("train36.hdf5", "val36.hdf5"),
    ("train.hdf5", "val.hdf5"),
)
_COLUMNS = (6, 10)  # Anderson's and LXMERT's; both end in num_boxes, boxes, features


def usual_store(data: Path) -> Path:
    there = data / "vqa_v2/regions"
    return there if RegionStore.exists(there) else writable_place(data, "vqa_v2/regions")


def find_sources(data: Path) -> list[RegionSource]:
    """The files of the first release that the data folder has any of."""
    for names in _RELEASES:
        if found := [source for name in names if (source := find_source(data, "vqa_v2", name))]:
            return [_region_source(source) for source in found]
    return []


def convert_files(paths: Sequence[Path], folder: Path) -> RegionStore:
    sources: list[RegionSource] = []
    for path in paths:
        if not (inside := Source.within(path, "*.tsv")):
            raise UserError(f"{path} holds no .tsv file; unpack it if it holds HDF5 files")
        sources += map(_region_source, inside)
    if len({source.name for source in sources}) < len({source.key for source in sources}):
        raise UserError("--convert names different files of the same name; rename one")
    return convert(folder, sources)


def _region_source(source: Source) -> RegionSource:
    key = source_key(source)
    if not source.name.lower().endswith((".hdf5", ".h5")):
        # Base 64 spends 16 characters on three float32s.
        return RegionSource(source.name, key, source.size * 3 / 16, partial(_read_tsv, source))
    if source.member:
        raise UserError(f"{source} cannot be read inside its zip; unpack it")
    rows = _rows_of_images(source.path)
    key = digest(np.frombuffer(f"{key}{rows}".encode(), np.uint8))
    return RegionSource(source.name, key, source.size / 4, partial(_read_hdf5, source.path, rows))


def _read_tsv(source: Source, skip: int) -> Iterator[Regions]:
    with open_source(source) as file:
        images, width = 0, -1
        for number, line in enumerate(file, start=1):
            header = number == 1 and b"\tnum_boxes\t" in line[:200]
            # The first image is always parsed: its width shows a later line to be short.
            if header or line.isspace() or 1 < (images := images + 1) <= skip:
                continue
            try:
                regions = _parse_line(line, width)
            except ValueError as error:
                raise UserError(
                    f"{source}, line {number}, is cut off or damaged: {error}. The {images - 1} "
                    "images before it were sound; fetch the file again"
                ) from None
            width = regions.features.shape[1]
            if images > skip:
                yield regions


def _parse_line(line: bytes, width: int) -> Regions:
    cells = line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").split(b"\t")
    if len(cells) not in _COLUMNS:
        raise ValueError(f"it has {len(cells)} columns, not 6 or 10")
    image = image_id(cells[0].decode(errors="replace")[:200])
    if not cells[-3].isdigit() or not (count := int(cells[-3])):
        raise ValueError(f"image {image} has no number of boxes")
    try:
        boxes, features = (np.frombuffer(binascii.a2b_base64(cell), "<f4") for cell in cells[-2:])
        return Regions(image, features.reshape(count, width), boxes.reshape(count, 4))
    except ValueError:
        raise ValueError(f"image {image} does not hold the numbers of {count} boxes") from None


def _rows_of_images(path: Path) -> list[tuple[int, str]]:
    """From the id map beside an HDF5 file, in the file's order."""
    maps = [path.with_name(f"{path.stem}_imgid2{name}.pkl") for name in ("idx", "img")]
    if not (found := next((candidate for candidate in maps if candidate.is_file()), None)):
        raise UserError(f"{path} does not say which image is which; put {maps[0].name} beside it")
    try:
        pairs = unpickle_arrays(found.read_bytes()).items()
        return sorted((int(row), image_id(str(image))) for image, row in pairs)
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{found} is not a pickle of rows by image id: {error}") from None


def _read_hdf5(path: Path, rows: Sequence[tuple[int, str]], skip: int) -> Iterator[Regions]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            features = file["features" if "features" in file else "image_features"]
            boxes = file.get("image_bb")
            spans = file["pos_boxes"][:] if features.ndim == 2 else None  # BAN's: boxes in a row
            count = len(features if spans is None else spans)
            if beyond := [image for row, image in rows if not 0 <= row < count]:
                raise UserError(
                    f"{path} has {count} images, and its id map puts {len(beyond)} beyond them; "
                    f"the first is image {beyond[0]}"
                )
            for row, image in rows[skip:]:
                place = row if spans is None else slice(*spans[row])
                values = features[place]
                corners = np.zeros((len(values), 4)) if boxes is None else boxes[place]
                yield Regions(image, values, corners)
    except (OSError, KeyError) as error:
        raise UserError(f"{path} is cut off, or holds no region features ({error})") from None
