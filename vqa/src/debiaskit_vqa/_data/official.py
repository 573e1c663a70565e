"""VQA v2, VQA-CP v2 and the bottom-up features: where they lie, and fetching what is missing."""

from collections.abc import Sequence
from pathlib import Path

from debiaskit.harness import UserError, data_dir, log
from debiaskit.harness.files import (
    RemoteZip,
    Source,
    announce,
    fetch_zip,
    find_source,
    generated_folder,
    gigabytes,
    require_space,
)
from debiaskit.harness.regions import RegionStore, convert
from debiaskit.harness.text import glove_downloads
from debiaskit_vqa._config import Config
from debiaskit_vqa._data.features import find_sources, usual_store
from debiaskit_vqa._data.records import Example, read_examples, split_files, write_examples
from debiaskit_vqa._data.resplit import resplit

SIZES = {"vqa-v2": (443_757, 214_354), "vqa-cp-v2": (438_183, 219_928)}
IMAGES = 123_287
_STORE_BYTES = IMAGES * 36 * 2048 * 2
_RUN_BYTES = 0.5e9  # a checkpoint and a model of the paper's size

_HOST = "https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa"
_FEATURES = RemoteZip(
    "https://storage.googleapis.com/up-down-attention/trainval_36.zip", "vqa_v2", 25.4e9
)
_V2_FILES = {
    split: {
        f"v2_OpenEnded_mscoco_{split}2014_questions.json": RemoteZip(
            f"{_HOST}/v2_Questions_{split.title()}_mscoco.zip", "vqa_v2", 7e6
        ),
        f"v2_mscoco_{split}2014_annotations.json": RemoteZip(
            f"{_HOST}/v2_Annotations_{split.title()}_mscoco.zip", "vqa_v2", 22e6
        ),
    }
    for split in ("train", "val")
}


def fetch_missing(configs: Sequence[Config]) -> None:
    """Say what these runs need, refuse if it cannot be had or would not fit, and download it."""
    data = data_dir(configs[0].data)
    real = [config for config in configs if config.dataset != "easy-vqa"]
    archives = [a for name in {c.glove for c in configs} for a in glove_downloads(data, name)]
    if any(config.dataset != "vqa-cp-v2" for config in real):
        files = (item for split in _V2_FILES.values() for item in split.items())
        archives += [archive for name, archive in files if not find_source(data, "vqa_v2", name)]
    store, to_store = usual_store(data), 0.0
    if any(config.features is None for config in real) and not RegionStore.exists(store):
        sources = find_sources(data)
        archives += [] if sources else [_FEATURES]
        stored = sum(path.stat().st_size for path in store.glob("*.h5"))
        to_store = max(0, (sum(2 * s.numbers for s in sources) or _STORE_BYTES) - stored)

    needed = announce(archives, data, to_store)
    if len(large := [config for config in real if config.width >= 1024]) > 1:
        log(f"the {len(large)} run folders will take about {gigabytes(len(large) * _RUN_BYTES)}")
    if any(config.dataset == "vqa-cp-v2" for config in real):
        for split in ("train", "test"):
            _vqa_cp_files(data, split)  # refuse before the download
    require_space(store, needed, "this data")
    for archive in archives:
        fetch_zip(archive, data)


def bottom_up_features(data: Path) -> RegionStore:
    folder = usual_store(data)
    if RegionStore.exists(folder) and len(store := RegionStore(folder)) >= IMAGES:
        return store
    if not (sources := find_sources(data)) and not RegionStore.exists(folder):
        raise UserError(f"{data / 'vqa_v2'} has no region features; fetch {_FEATURES.url} again")
    return convert(folder, sources)


def official_examples(config: Config) -> tuple[list[Example], list[Example]]:
    data = data_dir(config.data)
    if config.dataset == "vqa-v2":
        return _vqa_v2(data, "train"), _vqa_v2(data, "val")
    if config.dataset == "vqa-cp-v2":
        train, test = (read_examples(*_vqa_cp_files(data, split)) for split in ("train", "test"))
    else:
        folder = _resplit_folder(data, config.data_seed)
        train, test = (read_examples(*split_files(folder, split)) for split in ("train", "test"))
    return train, test


def _vqa_v2(data: Path, split: str) -> list[Example]:
    sources = []
    for name, archive in _V2_FILES[split].items():
        if not (source := find_source(data, "vqa_v2", name)):
            raise UserError(f"{archive.name} has no {name}; delete it and fetch it again")
        sources.append(source)
    return read_examples(*sources)


def _vqa_cp_files(data: Path, split: str) -> list[Source]:
    found = {p.name: find_source(data, "vqa_cp_v2", p.name) for p in split_files(data, split)}
    if missing := [name for name, source in found.items() if source is None]:
        raise UserError(
            f"{data / 'vqa_cp_v2'} has no {missing[0]}, and VQA-CP's host is gone. Put your copy "
            "of vqacp_v2_{train,test}_{questions,annotations}.json there (RUBi's authors offer "
            "http://data.lip6.fr/cadene/murel/vqacp2.tar.gz). Or add --dataset vqa-v2-resplit, "
            "which builds a split of the same kind from VQA v2; it is not the official one"
        )
    return [source for source in found.values() if source]


def _resplit_folder(data: Path, seed: int) -> Path:
    # Named for its sources' sizes too, so that a fuller copy of VQA v2 is split anew.
    sources = (find_source(data, "vqa_v2", name) for split in _V2_FILES.values() for name in split)
    name = f"vqa_v2_resplit/seed{seed}_{sum(source.size for source in sources if source)}"

    def write(folder: Path) -> None:
        log(f"splitting VQA v2 anew, into {folder}")
        train, test = resplit(_vqa_v2(data, "train") + _vqa_v2(data, "val"), seed)
        write_examples(folder, "train", train)
        write_examples(folder, "test", test)

    return generated_folder(data, name, write, {"official": False, "seed": seed})
