"""The verbs for users' own images. torch is imported only once one of them needs it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from debiaskit import harness
from debiaskit.harness import Output, UserError

_Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
_Column = Annotated[str | None, tyro.conf.arg(metavar="COLUMN")]
DEFAULT_BACKBONE = "resnet18.a1_in1k"


@dataclass(frozen=True, kw_only=True)
class OnImages(harness.Command):
    input: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="INPUT")]
    """A folder with a folder for each class, or a CSV, TSV or xlsx table of images."""
    out: _Folder
    """Where the results go."""
    path: _Column = None
    """The column of image files, from the table's folder. None: guessed."""
    label: _Column = None
    """The column to predict. None: guessed."""
    group: Annotated[
        tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="COLUMN")
    ] = ()
    """A column that may be a shortcut, such as the hospital or the camera. Repeat it for more."""
    guess_groups: bool = True
    """Without --group, take the columns that have a usual name for one."""
    split: _Column = None
    """The column that says train, val or test. None: guessed; without one, a split is made."""
    sheet: str | None = None
    """The worksheet, if several hold such a table."""
    backbone: str = DEFAULT_BACKBONE
    """The pretrained network: a name that timm knows, or a file of its weights."""
    size: int | None = None
    """The side at which it sees an image. None: 128, or 64 for tiny ones; for another
    backbone, the side that it was trained at."""
    seed: int = 0
    """Seeds the training, and the split if one is made."""
    data: harness.DataDir = None
    device: harness.Device = "auto"
    precision: harness.Precision = "auto"

    def check(self) -> None:
        if self.seed < 0 or (self.size is not None and not 16 <= self.size <= 2048):
            raise UserError("--seed must be at least 0, and --size from 16 to 2048")


@dataclass(frozen=True, kw_only=True)
class Audit(OnImages):
    """Look for shortcuts in your images, and write report.html and scores.csv."""

    def run(self) -> Output:
        self.check()
        from debiaskit_tools._audit import audit

        return audit(self)


@dataclass(frozen=True, kw_only=True)
class Fit(OnImages):
    """Train a plain model and a de-biased one on your images, and compare them."""

    method: Literal[
        "auto", "ggd-gs", "ggd-cr", "chi2", "class-balanced", "group-balanced", "lff"
    ] = "auto"
    """auto: with groups, ggd-gs; without, the best of class-balanced, chi2 and ggd-cr on the
    validation split. GGD's bias model is a table for each group column, or else a second model."""
    finetune: bool = False
    """Train the backbone too. On a CPU this is slow."""
    epochs: int | None = None
    """Passes over the training images. None: 3 with --finetune; else 20, or more of a small set."""

    def run(self) -> Output:
        self.check()
        if self.epochs is not None and self.epochs < 1:
            raise UserError("--epochs must be at least 1")
        from debiaskit_tools._fit import fit

        return fit(self)


@dataclass(frozen=True, kw_only=True)
class Predict(harness.PredictCommand):
    """Label new images with the de-biased model that fit wrote."""

    images: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="IMAGE ...")]
    """Files, or folders of them."""
    out: Annotated[Path, tyro.conf.arg(metavar="FILE")]
    """The CSV file to write."""

    def run(self) -> Output:
        if not self.images:
            raise UserError("name at least one image, or a folder of them, after the run")
        from debiaskit_tools._predict import predict

        return predict(self)


@dataclass(frozen=True, kw_only=True)
class Example(harness.Command):
    """Draw images that have a shortcut, with their table, to try audit and fit on."""

    folder: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="DIR")]
    """A new or empty folder."""
    images: int = 1500
    """How many."""

    def run(self) -> Output:
        from debiaskit_tools._example import write_example

        return write_example(self.folder, self.images)
