"""Batch norm over rows of features, each of which may stand for many copies of itself."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class RowNorm(nn.BatchNorm2d):
    """BatchNorm2d that also takes [positions·items, channels]."""

    counts: Tensor | None = None
    """How often each item occurs in the batch that it stands for; see `counting`."""
    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor
    momentum: float

    def _check_input_dim(self, input: Tensor) -> None:
        pass

    def forward(self, input: Tensor) -> Tensor:
        if self.counts is None or not self.training:
            return super().forward(input)
        if input.ndim == 2:
            return self._weighted(input, self.counts)
        maps = input.permute(2, 3, 0, 1)
        return self._weighted(maps.flatten(0, 2), self.counts).view(maps.shape).permute(2, 3, 0, 1)

    def _weighted(self, rows: Tensor, counts: Tensor) -> Tensor:
        counts = counts.repeat(len(rows) // len(counts))
        total = counts.sum()
        with torch.autocast(rows.device.type, enabled=False):
            shares, wide = counts.to(self.weight.dtype) / total, rows.to(self.weight.dtype)
            mean = shares @ wide
            centred = wide - mean
            variance = shares @ centred.square()
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * total / (total - 1), self.momentum)
            self.num_batches_tracked += 1
        scale = self.weight * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias, centred, scale).to(rows.dtype)


def use_row_norms(network: nn.Module) -> None:
    """Replace the batch norms of an untrained network."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.BatchNorm2d):
            network.set_submodule(name, RowNorm(module.num_features))


@contextmanager
def counting(network: nn.Module, counts: Tensor) -> Iterator[None]:
    """Within this, the network normalises as if item i were in the batch `counts[i]` times."""
    norms = [module for module in network.modules() if isinstance(module, RowNorm)]
    for norm in norms:
        norm.counts = counts
    try:
        yield
    finally:
        for norm in norms:
            norm.counts = None
