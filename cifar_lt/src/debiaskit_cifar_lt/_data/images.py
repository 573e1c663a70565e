"""A set of labelled images, in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIDE = 32
Pixels = NDArray[np.uint8]
"""[images, 32, 32, 3]"""
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Images:
    pixels: Pixels
    labels: Labels
    corruptions: Labels | None = None
    """Each image's corruption, if it has one; it is aligned where that equals its label."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Any) -> "Images":
        corruptions = None if self.corruptions is None else self.corruptions[chosen]
        return Images(self.pixels[chosen], self.labels[chosen], corruptions)

    def by_class(self, num_classes: int) -> list[Labels]:
        """The indices of each class's images."""
        return [np.flatnonzero(self.labels == label) for label in range(num_classes)]
