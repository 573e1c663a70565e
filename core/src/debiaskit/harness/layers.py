"""Small layers that several tasks' networks are built from."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

__all__ = ["CheapDropout", "normed", "rectified"]


def normed(before: int, after: int) -> nn.Linear:
    """Weight normalisation with one gain for the whole matrix."""
    return weight_norm(nn.Linear(before, after), dim=None)  # type: ignore[arg-type]


def rectified(before: int, after: int) -> nn.Sequential:
    """`normed`, and then a ReLU."""
    return nn.Sequential(normed(before, after), nn.ReLU(inplace=True))


class CheapDropout(nn.Dropout):
    """Decides four elements with each random number: on a CPU, drawing them is most of the cost."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        draws = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: input.numel()].view(input.shape)
        kept = (levels >= round(self.p * 2**16) - 2**15).view(torch.uint8)
        return input * kept.to(input.dtype).div_(1 - self.p)
