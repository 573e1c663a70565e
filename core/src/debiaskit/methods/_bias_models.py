"""Several bias models as one, for the baselines that were published with a single one."""

import torch
from torch import Tensor, nn

from debiaskit.methods import Batch


class SummedBiasModels(nn.ModuleList):
    """A product of experts: the logits add up."""

    def forward(self, batch: Batch) -> Tensor:
        pairs = zip(self, batch.bias_inputs, strict=True)
        return torch.stack([model(inputs).float() for model, inputs in pairs]).sum(0)
