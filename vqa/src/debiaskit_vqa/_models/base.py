"""What the base models have in common: their inputs, the question's GRU and the classifier."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from debiaskit.harness.regions import RegionBatch
from debiaskit.harness.text import PrefixGRU
from debiaskit.methods import Network


class Sizes(NamedTuple):
    words: int
    word_width: int
    region_width: int
    width: int
    answers: int
    types: int


class Inputs(NamedTuple):
    tokens: Tensor
    regions: RegionBatch
    types: Tensor
    """Each question's type, told from its first words. The base models do not read it."""


class VqaNetwork(Network):
    """Its `parts` are "features" (joint), "question", "image" and "attention" over the regions.

    With `rewritten`, it computes the same function in ways that suit a CPU.
    """

    def __init__(self, sizes: Sizes, rewritten: bool) -> None:
        super().__init__()
        self.sizes, self.width, self.rewritten = sizes, sizes.width, rewritten
        self.encoder = PrefixGRU(sizes.words, sizes.word_width, sizes.width, share=rewritten)
        self.fc = nn.Sequential(
            rectified(sizes.width, 2 * sizes.width),
            nn.Dropout(0.5),
            normed(2 * sizes.width, sizes.answers),
        )

    def embed(self, inputs: Inputs) -> Tensor:
        return self.parts(inputs)["features"]

    def dropout(self, share: float) -> nn.Dropout:
        return (_BitDropout if self.rewritten else nn.Dropout)(share)


def normed(before: int, after: int) -> nn.Linear:
    """Weight normalisation with one gain for the whole matrix."""
    return weight_norm(nn.Linear(before, after), dim=None)  # type: ignore[arg-type]


def rectified(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(normed(before, after), nn.ReLU(inplace=True))


def hide_padding(scores: Tensor, present: Tensor | None) -> Tensor:
    """For a softmax over scores whose last axis is the regions."""
    if present is None:
        return scores
    shape = (len(present), *[1] * (scores.ndim - 2), -1)
    return scores.masked_fill(~present.view(shape), -torch.inf)


def mean_region(regions: RegionBatch) -> Tensor:
    total = regions.per_sample(regions.features.sum(1))
    if regions.present is None:
        return total / regions.features.shape[1]
    return total / regions.present.sum(1, keepdim=True)


class _BitDropout(nn.Dropout):
    """Decides four elements with each random number: on a CPU, drawing them is most of the cost."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        draws = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: input.numel()].view(input.shape)
        kept = (levels >= round(self.p * 2**16) - 2**15).view(torch.uint8)
        return input * kept.to(input.dtype).div_(1 - self.p)
