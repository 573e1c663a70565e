"""Several bias models as one, for the baselines that were published with a single one."""

import torch
from torch import Tensor, nn

from debiaskit.methods import Batch


class SummedBiasModels(nn.ModuleList):
    """A product of experts: the logits add up."""

    def forward(self, batch: Batch) -> Tensor:
        pairs = zip(self, batch.bias_inputs, strict=True)
        return torch.stack([model(inputs).float() for model, inputs in pairs]).sum(0)

    def with_masks(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits, and RUBi's mask: the same, unless a bias model has a part named "mask"."""
        logits, masks = [], []
        for model, inputs in zip(self, batch.bias_inputs, strict=True):
            parts = model.parts(inputs)  # type: ignore[operator]
            logits.append(model.fc(parts["features"]).float())  # type: ignore[operator]
            masks.append(parts.get("mask", logits[-1]).float())
        return torch.stack(logits).sum(0), torch.stack(masks).sum(0)
