"""A folder for each class, with or without train, val and test above them."""

import unicodedata

from debiaskit.harness import UserError
from debiaskit.harness.vision import images_below
from debiaskit_tools._image_commands import OnImages
from debiaskit_tools._input.collection import SPLIT_NAMES, Collection, Item, Notes


def read_folders(asked: OnImages) -> Collection:
    folder, notes = asked.input, Notes()
    if given := [n for n in ("path", "label", "group", "split", "sheet") if getattr(asked, n)]:
        raise UserError(f"--{given[0]} is for a table, and {folder} is a folder; name the table")
    names = [name.split("/") for name in images_below(folder)]
    # "train" is a class, unless it has folders of its own.
    has_splits = any(SPLIT_NAMES.get(parts[0].lower()) == "train" and parts[2:] for parts in names)
    items, stray = [], []
    for parts in names:
        name, split = "/".join(parts), SPLIT_NAMES.get(parts[0].lower(), "") if has_splits else ""
        if len(parts) < 2 + has_splits or (has_splits and not split):
            stray.append(name)
        else:
            label = unicodedata.normalize("NFC", parts[has_splits].strip())
            items.append(Item(name, folder / name, label, split))
    tables = sorted(
        p for p in folder.glob("[!.~]*") if p.suffix.lower() in (".csv", ".tsv", ".xlsx")
    )
    hint = f" If {tables[0].name} lists the images, give that file instead." if tables else ""
    if not items:
        raise UserError(f"{folder} has no folders of images, one for each class.{hint}")
    notes.count("no_label", "Images in no class's folder are left out", stray)
    if hint:
        notes.say(f"The folders' names are taken as the labels.{hint}")
    return Collection(items, notes)
