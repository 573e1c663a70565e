"""What the base models have in common: their inputs, the question's GRU and the classifier."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from debiaskit.harness.layers import CheapDropout, normed, rectified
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
        return (CheapDropout if self.rewritten else nn.Dropout)(share)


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
