"""The verbs that are particular to CIFAR. torch is imported only once one of them runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from debiaskit import harness
from debiaskit.harness import Output, UserError
from debiaskit_cifar_lt._config import Config, Dataset
from debiaskit_cifar_lt._presets import preset_settings


@dataclass(frozen=True, kw_only=True)
class Prepare(harness.Command):
    """Download and verify CIFAR (170 MB), or check your copy; generate the corrupted images."""

    dataset: Dataset = "cifar10-lt"
    """What to prepare."""
    imbalance: float | None = None
    """Long tails: μ. None: 0.01."""
    rho: float | None = None
    """Corruptions: ρ. None: 0.95."""
    severity: int | None = None
    """corrupted-cifar10: from 1 to 5. None: 5."""
    data_seed: int = 0
    """Seeds which images are kept, and how each is corrupted."""
    data: harness.DataDir = None

    def run(self) -> Output:
        from debiaskit_cifar_lt._data.splits import load_splits

        config = harness.config_from(self, Config, preset_settings)
        about = load_splits(config).description
        return Output(
            f"{config.data_name} is ready: {about['train']} training and {about['test']} test "
            f"images, {'from' if about['official'] else 'not'} the official release",
            {"dataset": self.dataset, **about},
        )


@dataclass(frozen=True, kw_only=True)
class Predict(harness.PredictCommand):
    """Name the class of each of your images."""

    images: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="IMAGE ...")]
    """Image files, or folders of them. The middle square of each is scaled to 32 pixels."""

    def run(self) -> Output:
        from debiaskit_cifar_lt._predict import predict

        return predict(self)


@dataclass(frozen=True, kw_only=True)
class Figures(harness.FiguresCommand):
    """Draw accuracy by class size and by corruption, and the corruptions themselves, as PNG."""

    only: tuple[Literal["per-class", "per-corruption", "corruptions"], ...] = ()
    """Draw just these."""

    def run(self) -> Output:
        from debiaskit_cifar_lt._figures import draw_all

        return draw_all(self)


@dataclass(frozen=True, kw_only=True)
class Bench(harness.BenchCommand):
    """Time an epoch of ResNet-32 against fp32 with torchvision's transforms and a DataLoader."""

    rounds: int = 12
    """The turns that the epoch is divided into."""
    batch_size: int = 128
    """Samples in a step."""
    images: int = 12406
    """Images in the epoch; the default is CIFAR-10-LT's. They are noise, so no data is needed."""
    workers: int = 2
    """The plain DataLoader's worker processes."""

    def run(self) -> Output:
        self.check()
        if self.images < self.batch_size or self.workers < 0:
            raise UserError("--images must be at least --batch-size, and --workers at least 0")
        from debiaskit_cifar_lt._bench import bench

        return bench(self)
