"""For the methods whose saved model predicts by the nearest class mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from debiaskit._checks import check_range
from debiaskit.chi2 import Prototypes
from debiaskit.methods import Batch, Clock, Method, Network, Objective, Step, Trainer


@dataclass(frozen=True, kw_only=True)
class ByPrototypes(Method):
    distance: Literal["cosine", "euclidean"] = "cosine"
    """Between features and prototypes."""
    temperature: float = 0.1
    """τ, which divides the distances."""
    prototype_samples: int = 100
    """How many draws from a class its saved prototype is the mean of."""

    def check(self) -> None:
        super().check()
        check_range(self, "temperature", low=0, above=True)
        check_range(self, "prototype_samples", low=1)

    def build(self, new_model: Callable[[], Network], num_classes: int) -> Network:
        model = new_model()
        model.fc = Prototypes(model.width, num_classes, self.temperature, self.distance)
        return model

    def members(self, targets: Tensor, weights: Tensor) -> Tensor:
        """Draws from each class, in proportion to `weights`."""
        chosen = []
        for label in targets.unique():
            indices = (targets == label).nonzero()[:, 0]
            odds = weights[indices].double().clamp(min=1e-30)
            chosen.append(indices[odds.multinomial(self.prototype_samples, replacement=True)])
        return torch.cat(chosen)


class PrototypeObjective(Objective):
    """After each epoch, the prototypes become the class means of `members`."""

    def __init__(self, model: Network, members: Tensor) -> None:
        super().__init__(model)
        self.members = members

    def end_epoch(self, trainer: Trainer, epoch: int) -> None:
        features = torch.cat([self.model.embed(b.inputs) for b in trainer.batches(self.members)])
        cast(Prototypes, self.model.fc).fit(features, trainer.targets[self.members])


class LinearThenPrototypes(PrototypeObjective):
    """The paper's "+ p": cross-entropy through a linear head, which prediction then ignores."""

    def __init__(self, model: Network, members: Tensor, num_classes: int) -> None:
        super().__init__(model, members)
        self.head = nn.Linear(model.width, num_classes)

    def forward(self, batch: Batch, clock: Clock) -> Step:
        logits = self.head(self.model.embed(batch.inputs))
        return Step(F.cross_entropy(logits.float(), batch.targets), logits)
