"""A collection, checked, numbered and split."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debiaskit.harness import UserError
from debiaskit_tools._image_commands import OnImages
from debiaskit_tools._input.collection import Collection, one_spelling
from debiaskit_tools._input.folders import read_folders
from debiaskit_tools._input.table import read_table

Indices = NDArray[np.int64]
# Dealt in these orders, so that a class of three images is in every split.
_THREE_WAYS = ("train", "test", "val", "train", "train", "train", "test", *["train"] * 3)
_TWO_WAYS = ("train", "val", *["train"] * 5)


@dataclass(frozen=True)
class Coded:
    """Text values, as their places among the distinct ones."""

    names: list[str]
    codes: Indices

    @classmethod
    def of(cls, values: Sequence[str]) -> "Coded":
        places = {name: place for place, name in enumerate(sorted(set(values)))}
        return cls(list(places), np.array([places[value] for value in values], np.int64))


@dataclass(frozen=True)
class Dataset:
    collection: Collection
    labels: Coded
    groups: dict[str, Coded]
    splits: NDArray[np.str_]

    def part(self, split: str) -> Indices:
        return np.flatnonzero(self.splits == split)

    @cached_property
    def combined(self) -> Coded:
        """All the group columns as one; a single empty value if there is none."""
        columns = [[f"{name} = {g.names[n]}" for n in g.codes] for name, g in self.groups.items()]
        rows = zip(*columns, strict=True) if columns else [()] * len(self.splits)
        return Coded.of([", ".join(row) for row in rows])

    def fixes_label(self, column: str) -> bool:
        """Whether each of its values has training images of one class only."""
        train = self.part("train")
        pairs = set(zip(self.groups[column].codes[train], self.labels.codes[train], strict=True))
        return len(pairs) == len({value for value, _ in pairs})

    def describe(self) -> dict[str, Any]:
        return {
            **{split: len(self.part(split)) for split in ("train", "val", "test")},
            "classes": self.labels.names,
            "groups": list(self.groups),
            "problems": self.collection.notes.counts,
            "official": False,
        }


def read_input(asked: OnImages) -> Collection:
    """In the order of the files' names, whatever the order of the rows."""
    if not asked.input.exists():
        raise UserError(f"{asked.input} does not exist; name a folder of images, or a table")
    found = read_folders(asked) if asked.input.is_dir() else read_table(asked)
    labels = one_spelling([item.label for item in found.items], "the label", found.notes)
    items = [item._replace(label=label) for item, label in zip(found.items, labels, strict=True)]
    kept, repeated, torn = [], [], []
    for name, same in itertools.groupby(sorted(items), key=lambda item: item.name):
        rows = list(same)
        by_split = list({item.split: item for item in rows}.values())
        if len({item.label for item in rows}) > 1:
            torn.append(name)
            continue
        repeated += [name] * (len(by_split) < len(rows))
        kept += by_split
    found.notes.count("repeated", "Files listed more than once count once", repeated)
    found.notes.count("torn", "Files listed with differing labels are left out", torn)
    _require_classes([item.label for item in kept], f"{asked.input}")
    return replace(found, items=kept)


def make_dataset(collection: Collection, seed: int) -> Dataset:
    items, notes, groups = collection.items, collection.notes, {}
    for name in collection.groups:
        values = one_spelling(collection.column(name), name, notes)
        empty = [item.name for item, value in zip(items, values, strict=True) if not value]
        notes.count("no_group", f"Images with an empty {name} form a group of their own", empty)
        groups[name] = Coded.of([value or "(empty)" for value in values])
    labels = Coded.of([item.label for item in items])
    splits = np.array([item.split for item in items], "U5")
    dataset, given = Dataset(collection, labels, groups, splits), set(splits.tolist())

    if not given & {"val", "test"} or "train" not in given:
        _deal(dataset, np.arange(len(items)), _THREE_WAYS, seed)
        notes.say(
            "The input has no split into training and test images, so one was made: 70% train, "
            "10% val and 20% test, within each class and group."
        )
    elif not given >= {"val", "test"}:
        if "test" not in given:
            splits[splits == "val"] = "test"
            notes.say("There is no test split, so the validation images serve as one.")
        _deal(dataset, dataset.part("train"), _TWO_WAYS, seed)
        notes.say(
            "A seventh of the training images, within each class and group, is set aside as val."
        )

    trained = [items[index].label for index in dataset.part("train")]
    _require_classes(trained, "the training split")
    unseen = sorted(set(labels.names) - set(trained))
    notes.count("unseen_classes", "Classes with no training image cannot be learned", unseen)
    if not (len(dataset.part("val")) and len(dataset.part("test"))):
        raise UserError(
            f"{len(items):,} images in {len(labels.names):,} classes are too few to train, "
            "validate and test; a class needs at least three. Is the label the right column?"
        )
    return dataset


def _deal(dataset: Dataset, indices: Indices, ways: Sequence[str], seed: int) -> None:
    items, labels, groups = dataset.collection.items, dataset.labels.codes, dataset.combined.codes

    def place(index: int) -> tuple[int, int, bytes]:
        drawn = hashlib.sha256(f"{seed} {items[index].name}".encode(errors="replace")).digest()
        return labels[index], groups[index], drawn

    for _, members in itertools.groupby(sorted(indices.tolist(), key=place), labels.__getitem__):
        for index, split in zip(members, itertools.cycle(ways)):
            dataset.splits[index] = split


def _require_classes(labels: Sequence[str], where: str) -> None:
    if len(classes := set(labels)) < 2:
        raise UserError(
            f"{where} has {f'only one class, {min(classes)}' if classes else 'no usable image'}. A "
            "model learns to tell classes apart, so it needs images of at least two"
        )
