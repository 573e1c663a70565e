"""A run's data: its questions, their regions, and what a result says about them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debiaskit.harness import UserError, data_dir
from debiaskit.harness.files import Source, find_source, writable_place
from debiaskit.harness.regions import RegionStore, convert
from debiaskit_gqa_ood._config import Config
from debiaskit_gqa_ood._data import official
from debiaskit_gqa_ood._data.objects import object_sources
from debiaskit_gqa_ood._data.questions import Question, cached_questions, read_questions
from debiaskit_gqa_ood._data.scene_graphs import scene_sources
from debiaskit_gqa_ood._data.synthetic import synthetic_place


@dataclass(frozen=True)
class Splits:
    train: Sequence[Question]
    head: Sequence[Question]
    tail: Sequence[Question]
    store: RegionStore
    description: dict[str, Any]

    @property
    def test(self) -> list[Question]:
        return [*self.head, *self.tail]


def open_store(config: Config) -> RegionStore:
    """The run's regions, converted first if they are new."""
    data, subfolder = _place(config)
    folder = _store_folder(config, data, subfolder)
    if config.dataset == "gqa-ood-scene-graphs":
        sources = scene_sources(data, config.glove, config.regions)
    else:
        sources = object_sources(data, subfolder, folder, config.regions)
    if not sources and not RegionStore.exists(folder):
        raise UserError(
            f"{data / subfolder} lacks the files that {config.dataset}'s regions are made from; "
            "complete your copy, or remove it and run prepare"
        )
    return convert(folder, sources)


def load_splits(config: Config) -> Splits:
    data, subfolder = _place(config)
    if config.dataset != "synthetic":
        official.fetch_missing(config, _store_folder(config, data, subfolder))

    def source(name: str) -> Source:
        if not (found := find_source(data, subfolder, name)):
            raise UserError(f"{data / subfolder} has no {name}, loose or in a zip; put it there")
        return found

    names = [official.TRAIN, *(f"ood_{config.split}_{side}.json" for side in ("head", "tail"))]
    train = cached_questions(source(names[0]), data)
    head, tail = ([q for q in read_questions(source(name)) if q.balanced] for name in names[1:])
    store = open_store(config)
    hasher = hashlib.sha256(repr(sorted(store.keys)).encode())
    for name, questions in zip(names, (train, head, tail), strict=True):
        if not questions:
            raise UserError(f"{source(name)} has no question that isBalanced")
        store.rows([question.image for question in questions], source(name))
        for start in range(0, len(questions), 10_000):
            hasher.update(ascii(list(map(tuple, questions[start : start + 10_000]))).encode())

    sizes = len(train), len(head) + len(tail)
    whole = sizes == (official.SIZES["train"], official.SIZES[config.split])
    description = {
        "train": sizes[0],
        "test": sizes[1],
        "groups": len({question.local_group for question in train}),
        "fingerprint": hasher.hexdigest()[:16],
        "official": whole and config.dataset == "gqa-ood" and len(store) >= official.IMAGES,
        **({"scored_on": "val"} if config.split == "val" else {}),
    }
    return Splits(train, head, tail, store, description)


def _place(config: Config) -> tuple[Path, str]:
    if config.dataset == "synthetic":
        return synthetic_place(config)
    return data_dir(config.data), official.FOLDER


def _store_folder(config: Config, data: Path, subfolder: str) -> Path:
    graphs = config.dataset == "gqa-ood-scene-graphs"
    kind = f"scene-graphs-{config.glove or 'random'}" if graphs else "objects"
    name = f"{subfolder}/prepared/{kind}-{config.regions}"
    return data / name if RegionStore.exists(data / name) else writable_place(data, name)
