"""S-MRL as GGD's code has it: UpDn, joined by BLOCK (Ben-younes et al.) instead of a product."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit_vqa._models.base import Inputs, Sizes, mean_region
from debiaskit_vqa._models.updn import AttendingNetwork

_CHUNKS, _RANK = 20, 15


class SMRL(AttendingNetwork):
    def __init__(self, sizes: Sizes, rewritten: bool) -> None:
        super().__init__(sizes, rewritten)
        self.join = _Block(sizes)

    def parts(self, inputs: Inputs) -> dict[str, Tensor]:
        return super().parts(inputs) | {"image": mean_region(inputs.regions)}


class _Block(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        chunk = max(2, 50 * sizes.width // 1024)
        self.question, self.image = _Side(sizes.width, chunk), _Side(sizes.region_width, chunk)
        self.out = nn.Linear(_CHUNKS * chunk, sizes.width)

    def forward(self, question: Tensor, image: Tensor) -> Tensor:
        summed = (self.question(question).float() * self.image(image).float()).sum(2)
        rooted = summed.sign() * summed.abs().clamp(min=1e-12).sqrt()  # no infinite slope at 0
        return self.out(F.normalize(rooted, dim=2).flatten(1))


class _Side(nn.Module):
    """One input, as [batch, chunks, rank, chunk]."""

    def __init__(self, width: int, chunk: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, _CHUNKS * chunk)
        self.expand = nn.ModuleList(nn.Linear(chunk, _RANK * chunk) for _ in range(_CHUNKS))

    def forward(self, values: Tensor) -> Tensor:
        pairs = zip(self.expand, self.project(values).chunk(_CHUNKS, dim=1), strict=True)
        return torch.stack([layer(part) for layer, part in pairs], 1).unflatten(2, (_RANK, -1))
