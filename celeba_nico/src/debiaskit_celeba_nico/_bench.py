"""The `bench` verb. Its JPEG files are generated, so that it needs no data."""

import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision import datasets, models, transforms

from debiaskit.harness import Output, text_table
from debiaskit.harness.training import Contender, Runtime, time_epoch, training_step
from debiaskit.methods.erm import ERM
from debiaskit_celeba_nico._commands import Bench
from debiaskit_celeba_nico._config import Config
from debiaskit_celeba_nico._experiment import PhotoExperiment


def bench(asked: Bench) -> Output:
    tuned = Runtime.choose(asked.device, asked.precision)
    tuned.activate(asked.threads)
    steps = asked.images // asked.batch_size
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _write_images(Path(folder, "bar"), asked.images)
        config = Config(dataset="bar", pretrained=None, frozen=0, limit=None, data=Path(folder))
        config = replace(config, size=asked.size, batch_size=asked.batch_size, mirror=True)
        paths = {
            "plain": _usual_step(Path(folder, "bar"), asked, tuned.device),
            "tuned": training_step(PhotoExperiment(config, tuned), ERM()),
            "tuned, 3 stages frozen": training_step(
                PhotoExperiment(replace(config, frozen=3), tuned), ERM()
            ),
        }
        seconds = time_epoch(paths, asked.rounds, steps)

    rows = [[name, f"{s:.1f}", f"{seconds['plain'] / s:.2f}x"] for name, s in seconds.items()]
    about = tuned.describe()
    return Output(
        f"{about['hardware']}, {about['threads']} thread(s), {steps} steps of {asked.batch_size} "
        f"at {asked.size} px; plain is fp32, tuned is {tuned.precision} with its caches filled\n\n"
        + text_table([["path", "s an epoch", "speedup"], *rows]),
        {"speedup": seconds["plain"] / seconds["tuned"], "seconds": seconds, **about},
    )


def _write_images(folder: Path, count: int) -> None:
    """Smooth noise, which takes about as many bytes as a face. BAR's layout, and ImageFolder's."""
    generator = np.random.default_rng(0)
    for number in range(count + 1):
        (part := folder / ("train" if number else "test")).mkdir(parents=True, exist_ok=True)
        noise = Image.fromarray(generator.integers(256, size=(16, 13, 3), dtype=np.uint8))
        noise.resize((178, 218)).save(part / f"{'ab'[number % 2]}_{number}.jpg")


def _usual_step(folder: Path, asked: Bench, device: torch.device) -> Contender:
    steps = [
        transforms.Resize(asked.size),
        transforms.CenterCrop(asked.size),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    loader = DataLoader(
        datasets.ImageFolder(folder, transforms.Compose(steps)),
        asked.batch_size,
        shuffle=True,
        num_workers=asked.workers,
        persistent_workers=asked.workers > 0,
        pin_memory=device.type == "cuda",
        drop_last=True,
    )
    model = models.resnet18(num_classes=3).to(device)
    optimizer = torch.optim.Adam(model.parameters(), weight_decay=Config.weight_decay)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def step() -> None:
        images, _ = next(batches)
        labels = torch.arange(len(images), device=device) % 2  # its folders are not classes
        optimizer.zero_grad()
        F.cross_entropy(model(images.to(device, non_blocking=True)), labels).backward()
        optimizer.step()
        if device.type != "cpu":
            torch.accelerator.synchronize()

    return Contender(step, keeps_memory=False)
