"""The `bench` verb: an epoch of ResNet-32 with augmentation, tuned and as people write it."""

import itertools
import math
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from debiaskit.harness import Output, text_table
from debiaskit.harness.training import Contender, Runtime, time_interleaved, training_step
from debiaskit.methods.erm import ERM
from debiaskit_cifar_lt._commands import Bench
from debiaskit_cifar_lt._config import Config
from debiaskit_cifar_lt._data.augment import MEAN, SHIFT, STD
from debiaskit_cifar_lt._data.images import SIDE, Images
from debiaskit_cifar_lt._data.splits import Splits
from debiaskit_cifar_lt._experiment import CifarExperiment


def bench(asked: Bench) -> Output:
    tuned = Runtime.choose(asked.device, asked.precision)
    tuned.activate(asked.threads)
    config = Config(model="resnet32", crop=SIDE, optimizer="sgd", batch_size=asked.batch_size)
    pixels = np.random.default_rng(0).integers(256, size=(asked.images, SIDE, SIDE, 3), dtype="u1")
    noise = Images(pixels, np.arange(asked.images) % 10)

    def experiment(runtime: Runtime) -> CifarExperiment:
        on_noise = CifarExperiment(config, runtime)
        on_noise.splits = Splits(noise, noise, {})
        return on_noise

    plain = _usual_step(experiment(Runtime.choose(asked.device, plain=True)), asked.workers)
    paths = {"plain": plain, "tuned": training_step(experiment(tuned), ERM())}
    if tuned.precision != "fp32":
        paths["tuned fp32"] = training_step(experiment(replace(tuned, precision="fp32")), ERM())
    steps = asked.images // asked.batch_size
    times = time_interleaved(paths, asked.rounds, math.ceil(steps / asked.rounds))

    lines = [["path", "ms a step", "s an epoch", "speedup"]]
    for path, ms in times.items():
        lines.append([path, f"{ms:.0f}", f"{ms * steps / 1000:.1f}", f"{times['plain'] / ms:.2f}x"])
    hardware = tuned.describe()
    heading = (
        f"{hardware['hardware']}, {asked.threads} thread(s), {steps} steps of {asked.batch_size}; "
        f"plain is fp32 with {asked.workers} loader worker(s), tuned is {tuned.precision}"
    )
    report = {
        "speedup": round(times["plain"] / times["tuned"], 3),
        "speedup_fp32": round(times["plain"] / times.get("tuned fp32", times["tuned"]), 3),
        **{"milliseconds": times, "steps": steps, "environment": hardware},
    }
    return Output(f"{heading}\n\n{text_table(lines)}", report)


class _Transformed(Dataset[tuple[Tensor, int]]):
    """What torchvision's CIFAR10 does for each sample."""

    def __init__(self, images: Images) -> None:
        self.images = images
        augment = [transforms.RandomCrop(SIDE, padding=SHIFT), transforms.RandomHorizontalFlip()]
        convert = [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        self.transform = transforms.Compose(augment + convert)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        image = Image.fromarray(self.images.pixels[index])
        return self.transform(image), int(self.images.labels[index])


def _usual_step(experiment: CifarExperiment, workers: int) -> Contender:
    device, model = experiment.runtime.device, experiment.new_model()
    optimizer = experiment.optimizer(model.parameters())
    loader = DataLoader(
        _Transformed(experiment.splits.train),
        experiment.config.batch_size,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=device.type == "cuda",
        drop_last=True,
    )
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def step() -> None:
        images, labels = (values.to(device, non_blocking=True) for values in next(batches))
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
        if device.type != "cpu":
            torch.accelerator.synchronize()

    return Contender(step, keeps_memory=False)
