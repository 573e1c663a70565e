"""The detector's object features: HDF5 shards, and a JSON file that says where each image is."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from debiaskit.harness import UserError
from debiaskit.harness.arrays import digest
from debiaskit.harness.files import Source, find_source, open_source, read_user_json, require_space
from debiaskit.harness.regions import Regions, RegionSource, source_key

INFO = "gqa_objects_info.json"
_WIDTH = 2048  # the official one, for estimates

_Places = Sequence[tuple[int, int, str]]
"""Each image of a shard: its row there, how many objects to take, and its id."""


def object_sources(data: Path, subfolder: str, store: Path, limit: int) -> list[RegionSource]:
    """One for each shard that is present; a missing shard's images are reported when needed."""
    if not (info := find_source(data, subfolder, INFO)):
        return []
    shards = defaultdict(list)
    try:
        for image, about in read_user_json(info).items():
            count = min(int(about["objectsNum"]), limit)
            shards[int(about["file"])].append((int(about["idx"]), count, image))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{info} does not give each image's file, idx and objectsNum ({error!r})"
        ) from None

    sources = []
    for number, places in sorted(shards.items()):
        if shard := find_source(data, subfolder, f"gqa_objects_{number}.h5"):
            places.sort()
            key = digest(np.frombuffer(ascii((source_key(shard), places)).encode(), np.uint8))
            numbers = min(shard.size / 4, _WIDTH * sum(count for _, count, _ in places))
            sources.append(
                RegionSource(shard.name, key, numbers, partial(_read, shard, places, store))
            )
    return sources


def _read(shard: Source, places: _Places, scratch: Path, skip: int) -> Iterator[Regions]:
    if skip >= len(places):
        return
    with _unpacked(shard, scratch) as path:
        try:
            with h5py.File(path, "r", locking=False) as file:
                features, boxes = file["features"], file["bboxes"]
                if beyond := [image for row, _, image in places if not 0 <= row < len(features)]:
                    raise UserError(
                        f"{shard} has {len(features)} images, and {INFO} puts {len(beyond)} beyond "
                        f"them; the first is image {beyond[0]}"
                    )
                for row, count, image in places[skip:]:
                    kept = (row, slice(max(count, 1)))  # no objects: one of zeros, to attend to
                    yield Regions(image, features[kept] * (count > 0), boxes[kept])
        except (OSError, KeyError) as error:
            raise UserError(f"{shard} is cut off, or holds no object features ({error})") from None


@contextmanager
def _unpacked(shard: Source, folder: Path) -> Iterator[Path]:
    """HDF5 must seek, so a zipped shard is copied out: one at a time, as all take 122 GB."""
    if shard.member is None:
        yield shard.path
        return
    for leftover in folder.glob(".unpacked-*"):  # of a killed job; the store's lock is ours now
        shutil.rmtree(leftover)
    require_space(folder, shard.size, f"unpacking {shard.name}")
    with tempfile.TemporaryDirectory(prefix=".unpacked-", dir=folder) as scratch:
        with open_source(shard) as packed, (path := Path(scratch, "shard.h5")).open("wb") as copy:
            shutil.copyfileobj(packed, copy, 1 << 22)
        yield path
