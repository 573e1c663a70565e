"""Randomness as a function of the step, so that resuming has no generator to restore."""

import hashlib

import torch
from torch import Tensor

from debiaskit.methods import Sampler


def derive_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])


def seed_globally(seed: int, device: torch.device) -> None:
    # torch.manual_seed queues a callback for each absent accelerator at every call.
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


class BatchOrder:
    """The samples of each step: a sampler's draw, or else a slice of a shuffled pass.

    A pass leaves out its last few samples, so that all batches have one size.
    """

    def __init__(self, size: int, batch_size: int, sampler: Sampler | None, seed: int) -> None:
        self._size, self._sampler, self._seed = size, sampler, seed
        self._batch_size = batch_size if sampler else min(batch_size, size)
        self.steps_per_pass = max(1, size // batch_size)
        self._pass, self._shuffled = -1, torch.empty(0)

    def __getitem__(self, step: int) -> Tensor:
        if self._sampler:
            return self._sampler(self._batch_size, self._generator(step))
        number, place = divmod(step, self.steps_per_pass)
        if number != self._pass:
            self._pass = number
            self._shuffled = torch.randperm(self._size, generator=self._generator(number))
        return self._shuffled[place * self._batch_size : (place + 1) * self._batch_size]

    def _generator(self, number: int) -> torch.Generator:
        return torch.Generator().manual_seed(derive_seed(self._seed, "order", number))
