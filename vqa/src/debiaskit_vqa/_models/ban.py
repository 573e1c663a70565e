"""The bilinear attention network (Kim et al.), in the smaller form of GGD's code."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from debiaskit.harness.layers import rectified
from debiaskit_vqa._models.base import Inputs, Sizes, VqaNetwork, hide_padding, mean_region

_GLIMPSES = 3


class BAN(VqaNetwork):
    def __init__(self, sizes: Sizes, rewritten: bool) -> None:
        super().__init__(sizes, rewritten)

        def layer(before: int, after: int = sizes.width) -> nn.Module:
            return nn.Sequential(self.dropout(0.2), rectified(before, after))

        keys = 3 * sizes.width
        self.region_key = nn.Sequential(layer(sizes.region_width, keys), self.dropout(0.5))
        self.word_key = layer(sizes.width, keys)
        self.direction = nn.Parameter(torch.randn(_GLIMPSES, 1, keys))
        self.gain = nn.Parameter(self.direction.detach().norm())
        self.offset = nn.Parameter(torch.randn(_GLIMPSES, 1, 1))
        self.glimpses = nn.ModuleList(_Glimpse(sizes, layer) for _ in range(_GLIMPSES))

    def parts(self, inputs: Inputs) -> dict[str, Tensor]:
        words, regions = (
            self.encoder(inputs.tokens),
            inputs.regions.per_sample(inputs.regions.features),
        )
        question, maps = words[:, -1], self._maps(words, regions, inputs.regions.present)
        for glimpse, attention in zip(self.glimpses, maps.unbind(1), strict=True):
            words = words + glimpse(words, regions, attention)[:, None]
        return {
            "features": words.sum(1),
            "question": question,
            "image": mean_region(inputs.regions),
            "attention": maps[:, -1].sum(1),
        }

    def _maps(self, words: Tensor, regions: Tensor, present: Tensor | None) -> Tensor:
        """[batch, glimpses, words, regions]; each glimpse's map sums to 1."""
        weights = self.direction * (self.gain / self.direction.norm())
        queries = (self.word_key(words)[:, None] * weights).flatten(1, 2)
        scores = (queries @ self.region_key(regions).mT).unflatten(1, (_GLIMPSES, -1)).float()
        return hide_padding(scores + self.offset, present).flatten(2).softmax(2).view_as(scores)


class _Glimpse(nn.Module):
    def __init__(self, sizes: Sizes, layer: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.region, self.word = layer(sizes.region_width), layer(sizes.width)
        self.out = layer(sizes.width)

    def forward(self, words: Tensor, regions: Tensor, attention: Tensor) -> Tensor:
        seen = self.region(regions)
        return self.out((attention.to(seen.dtype) @ seen * self.word(words)).sum(1))
