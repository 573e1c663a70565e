"""The verbs that are particular to this task. torch is imported only once one of them needs it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from debiaskit import harness
from debiaskit.harness import Output, UserError
from debiaskit_celeba_nico._config import Config, Dataset
from debiaskit_celeba_nico._presets import preset_settings


def prepare(config: Config) -> dict[str, Any]:
    from debiaskit.harness.training import Runtime
    from debiaskit_celeba_nico._experiment import PhotoExperiment

    runtime = Runtime.choose(config.device, config.precision, config.plain)
    runtime.activate()
    return PhotoExperiment(config, runtime).prepare()


@dataclass(frozen=True, kw_only=True)
class Prepare(harness.Command):
    """Download or find the images and the pretrained weights, and fill the caches."""

    preset: Literal["smoke", "quick", "cpu", "paper"] = "quick"
    """Prepare what this preset needs."""
    dataset: Dataset = "celeba"
    """Which photographs."""
    target: str | None = None
    """celeba: the attribute to predict. None: Blond_Hair."""
    bias_attribute: str | None = None
    """celeba: the attribute that the groups are formed by. None: Male."""
    rho: float | None = None
    """nico: the share of the commonest context. None: 0.86."""
    data_seed: int = 0
    """Seeds which images go where."""
    size: int | None = None
    """The side of an image. None: the preset's."""
    pretrained: str | None = None
    """A model on the Hugging Face hub, or a file of weights. None: the preset's."""
    data: harness.DataDir = None
    device: harness.Device = "auto"

    def run(self) -> Output:
        about = prepare(harness.config_from(self, Config, preset_settings))
        return Output(
            f"{self.dataset} is ready: {about['trained_on']:,} images to train on and "
            f"{about['test']:,} to test, without {about['broken']:,} broken ones; "
            f"{'from' if about['official'] else 'not'} the official release",
            {"dataset": self.dataset, **about},
        )


@dataclass(frozen=True, kw_only=True)
class Predict(harness.PredictCommand):
    """Name the class in your own photographs."""

    images: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="IMAGE ...")]
    """Files, or folders of them. The square in the middle of each is used."""

    def run(self) -> Output:
        from debiaskit_celeba_nico._predict import predict

        return predict(self)


@dataclass(frozen=True, kw_only=True)
class Figures(harness.FiguresCommand):
    """Draw accuracy by group, Grad-CAM, and the training images ranked by χ-score, as PNG."""

    only: tuple[Literal["groups", "grad-cam", "ranked-samples"], ...] = ()
    """Which figures. By default, all that these runs allow."""

    def run(self) -> Output:
        from debiaskit_celeba_nico._figures import draw_all

        return draw_all(self)


@dataclass(frozen=True, kw_only=True)
class Bench(harness.BenchCommand):
    """Time an epoch of the whole ResNet-18 against ImageFolder, a DataLoader and fp32."""

    rounds: int = 4
    """How many turns each path's epoch is cut into."""
    batch_size: int = 128
    """Images in a step."""
    images: int = 1024
    """The epoch has so many generated JPEG files, of CelebA's size."""
    size: int = 64
    """The side of an image as the network sees it."""
    workers: int = 0
    """The DataLoader's processes. They take cores that the tuned path does not get."""

    def run(self) -> Output:
        self.check()
        if self.images < self.batch_size or self.size < 16 or self.workers < 0:
            raise UserError("--images must fill a batch, --size be 16 or more, --workers 0 or more")
        from debiaskit_celeba_nico._bench import bench

        return bench(self)
