"""GQA's and GQA-OOD's files: what is missing, whether it fits, and fetching it."""

from pathlib import Path

from debiaskit.harness import RemoteFile, UserError, data_dir, fetch
from debiaskit.harness.files import (
    RemoteZip,
    announce,
    fetch_zip,
    find_source,
    require_space,
)
from debiaskit.harness.regions import RegionStore
from debiaskit.harness.text import glove_downloads
from debiaskit_gqa_ood._config import Config
from debiaskit_gqa_ood._data import objects, scene_graphs
from debiaskit_gqa_ood._data.questions import read_questions

FOLDER, TRAIN = "gqa_ood", "train_balanced_questions.json"
SIZES = {"train": 943_000, "testdev": 2_796, "val": 51_045}
IMAGES = 148_854

_GQA = "https://downloads.cs.stanford.edu/nlp/data/gqa"
_QUESTIONS = RemoteZip(f"{_GQA}/questions1.2.zip", FOLDER, 1.5e9)
_OBJECTS = RemoteZip(f"{_GQA}/objectFeatures.zip", FOLDER, 13e9)
_SCENES = RemoteZip(f"{_GQA}/sceneGraphs.zip", FOLDER, 45e6)
_UNPACKED_SHARD, _STORED_SCENES = 8.2e9, 1.7e9
_OOD = "https://raw.githubusercontent.com/gqa-ood/GQA-OOD/master/data"
_CHECKSUMS = {
    "ood_testdev_head.json": "0ecf2818e374aca2d34743a03416b926ace0a7f18ab4fcca6cfb356f44e7a665",
    "ood_testdev_tail.json": "4730b5daccc02058e652c7a129a42341a929aaeab048c16e855828d98a1e3674",
}


def fetch_missing(config: Config, store: Path) -> None:
    """Say what the run needs, refuse if it would not fit, and download it."""
    data = data_dir(config.data)
    archives = glove_downloads(data, config.glove)
    archives += [] if find_source(data, FOLDER, TRAIN) else [_QUESTIONS]
    to_store = 0.0
    if not RegionStore.exists(store):
        if config.dataset == "gqa-ood":
            name, archive = objects.INFO, _OBJECTS
            size = IMAGES * min(config.regions, 100) * 2048 * 2 + _UNPACKED_SHARD
        else:
            name, archive, size = scene_graphs.FILES[0], _SCENES, _STORED_SCENES
        # Of a copy that is present, the conversion checks the true size.
        if not find_source(data, FOLDER, name):
            archives, to_store = [*archives, archive], size
    require_space(store, announce(archives, data, to_store), "this data")
    for side in ("head", "tail"):  # the small ones first
        _fetch_side(data, f"ood_{config.split}_{side}.json")
    for archive in archives:
        fetch_zip(archive, data)


def _fetch_side(data: Path, name: str) -> None:
    if find_source(data, FOLDER, name):
        return
    checksum = f"sha256:{_CHECKSUMS[name]}" if name in _CHECKSUMS else None
    path = fetch(RemoteFile(name, checksum, [f"{_OOD}/{name}"]), data, FOLDER)
    try:
        read_questions(path)
    except UserError:
        path.unlink()
        raise UserError(
            f"{_OOD}/{name} sent something else than GQA questions. Fetch it by hand and put it "
            f"in {data / FOLDER}"
        ) from None
