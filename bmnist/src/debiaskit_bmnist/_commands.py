"""This task's own verbs. Each imports its work only when run, so that --help stays instant."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from debiaskit import harness
from debiaskit.harness import DataDir, Output, UserError, data_dir
from debiaskit_bmnist._config import Dataset

FigureName = Literal[
    "confusion",
    "hard-ratio",
    "pseudo-labels",
    "grad-cam",
    "gradient-similarity",
    "embedding",
    "dynamics",
    "prototype-distances",
    "tsne",
    "matching-factors",
    "ranked-samples",
]


@dataclass(frozen=True, kw_only=True)
class Prepare(harness.Command):
    """Download and verify the grey MNIST files (11 MB). Biased MNIST needs none."""

    dataset: Dataset = "colored-mnist"
    """What to prepare; colored-mnist and mnist share their files."""
    data: DataDir = None

    def run(self) -> Output:
        from debiaskit_bmnist._data.ink import embedded_digits
        from debiaskit_bmnist._data.official import official_digits

        if self.dataset == "biased-mnist":
            train, test = embedded_digits("train"), embedded_digits("test")
        else:
            folder = data_dir(self.data)
            train, test = official_digits(folder, "train"), official_digits(folder, "test")
        counts = {"train": len(train.labels), "test": len(test.labels)}
        official = train.official and test.official
        return Output(
            f"{self.dataset} is ready: {counts['train']} training and {counts['test']} test "
            f"digits, {'the' if official else 'not the'} official release",
            {"dataset": self.dataset, **counts, "official": official},
        )


@dataclass(frozen=True, kw_only=True)
class Predict(harness.PredictCommand):
    """Read the digit in each of your images."""

    images: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="IMAGE ...")]
    """Image files, or folders of them: one digit each, filling about 70% of the height."""
    invert: Literal["auto", "yes", "no"] = "auto"
    """The models know light ink on a darker ground. auto: invert an image whose ink is darker."""

    def run(self) -> Output:
        from debiaskit_bmnist._predict import predict

        return predict(self)


@dataclass(frozen=True, kw_only=True)
class Figures(harness.FiguresCommand):
    """Draw the papers' figures as PNG: all that these runs allow."""

    only: tuple[FigureName, ...] = ()
    """Draw just these."""
    study_steps: int | None = None
    """Steps for embedding and gradient-similarity, which train small models of their own. None:
    400, or as many as the run had if that is fewer."""

    def run(self) -> Output:
        if self.study_steps is not None and self.study_steps < 1:
            raise UserError(f"--study-steps must be at least 1, got {self.study_steps}")
        from debiaskit_bmnist._figures.draw import draw_all

        return draw_all(self)


@dataclass(frozen=True, kw_only=True)
class Bench(harness.BenchCommand):
    """Time training steps on the tuned path against plain PyTorch."""

    only: Literal["ggd", "simplenet-7k"] | None = None
    """Time just one of the two."""

    def run(self) -> Output:
        self.check()
        from debiaskit_bmnist._bench import bench

        return bench(self)
