"""A run's data: its examples, their region features, and what a result says about them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from debiaskit.harness import UserError, data_dir
from debiaskit.harness.files import find_source
from debiaskit.harness.regions import RegionStore
from debiaskit_vqa._config import Config
from debiaskit_vqa._data import official
from debiaskit_vqa._data.easy import easy_features, easy_folder
from debiaskit_vqa._data.records import Example, read_examples, split_files
from debiaskit_vqa._scoring.grounding import Hints, read_hints


@dataclass(frozen=True)
class Splits:
    train: Sequence[Example]
    test: Sequence[Example]
    store: RegionStore
    description: dict[str, Any]
    in_distribution: Sequence[Example] = ()
    """A second test set, with the training set's priors."""
    hints: Hints = field(default_factory=dict)
    pictures: Path | None = None


def prepare_runs(configs: Sequence[Config]) -> None:
    """Do once what each of these runs would otherwise wait for, and find bad input first."""
    official.fetch_missing(configs)
    for config in {(c.dataset, c.noise): c for c in configs}.values():  # all that rows vary
        load_splits(config)


def open_features(config: Config) -> RegionStore:
    if config.features:
        return RegionStore(Path(config.features).expanduser())
    if config.dataset == "easy-vqa":
        return easy_features(config, easy_folder(config))
    return official.bottom_up_features(data_dir(config.data))


def load_splits(config: Config) -> Splits:
    official.fetch_missing([config])
    pictures, in_distribution = None, []
    if config.dataset == "easy-vqa":
        folder = easy_folder(config)
        names = ("train", "test", "in_distribution")
        train, test, in_distribution = (read_examples(*split_files(folder, n)) for n in names)
        pictures = folder / "images"
    else:
        train, test = official.official_examples(config)
    store = open_features(config)

    detected = not store.about  # a detector's boxes, not the grid of `extract`
    sizes = official.SIZES.get(config.dataset)
    description: dict[str, Any] = {
        "train": len(train),
        "test": len(test),
        "official": (len(train), len(test)) == sizes and detected and len(store) >= official.IMAGES,
        "features": store.about or "bottom-up",
    }
    if config.validation:
        if config.dataset != "easy-vqa":  # which holds them out before it changes the priors
            train, test = _hold_out(train, config.validation, config.data_seed)
        description |= {"test": len(test), "scored_on": "validation"}
    for name, examples in {"training": train, "test": [*test, *in_distribution]}.items():
        store.rows([q.image for q, _ in examples], f"the {name} questions of {config.dataset}")
    description["fingerprint"] = _fingerprint([*train, *test, *in_distribution], store)
    hints = _hints(config) if detected and config.dataset != "easy-vqa" else {}
    return Splits(train, test, store, description, in_distribution, hints, pictures)


def _hold_out(
    examples: Sequence[Example], count: int, seed: int
) -> tuple[list[Example], list[Example]]:
    images = sorted({question.image for question, _ in examples})
    if count >= len(images):
        raise UserError(f"--validation {count} leaves none of the {len(images)} images to train on")
    held = {images[n] for n in np.random.default_rng(seed).permutation(len(images))[:count]}
    kept = [example for example in examples if example.question.image not in held]
    return kept, [example for example in examples if example.question.image in held]


def _hints(config: Config) -> Hints:
    # GGD's code reads the hints of COCO's val images alone, whatever it is tested on.
    source = find_source(data_dir(config.data), "vqa_v2", "val_caption_based_hints.pkl")
    return read_hints(source) if source else {}


def _fingerprint(examples: Sequence[Example], store: RegionStore) -> str:
    hasher = hashlib.sha256(repr(sorted(store.keys)).encode())
    for question, annotation in examples:
        hasher.update(ascii((*question, *annotation[2:])).encode())
    return hasher.hexdigest()[:16]
