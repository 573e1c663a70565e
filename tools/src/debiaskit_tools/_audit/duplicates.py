"""Images that stand in two splits, also after being resized or saved again."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from debiaskit_tools._learning.features import THUMBNAIL

_CANDIDATES = 3
_LEVELS = 4.0  # of 255: the most that two copies' thumbnails differ, as a root mean square
_OF_CONTRAST = 0.08  # and as a share of their own variation, or all faint images would match


def find_duplicates(thumbnails: NDArray[np.uint8], splits: NDArray[np.str_]) -> dict[int, int]:
    """From a val image to its copy in train, and from a test image to its copy in either."""
    cell = THUMBNAIL // 4
    images = thumbnails.reshape(-1, 3, THUMBNAIL**2)
    coarse = (
        images.reshape(-1, 3, 4, cell, 4, cell).mean((1, 3, 5), dtype=np.float32).reshape(-1, 16)
    )
    twins = {}
    for split, before in (("val", ["train"]), ("test", ["train", "val"])):
        earlier, later = np.flatnonzero(np.isin(splits, before)), np.flatnonzero(splits == split)
        tree = KDTree(coarse[earlier])
        _, nearest = tree.query(coarse[later], _CANDIDATES, distance_upper_bound=4 * _LEVELS)
        for row, candidates in zip(later.tolist(), nearest, strict=True):
            image = images[row].astype(np.float32)
            for other in earlier[candidates[candidates < len(earlier)]].tolist():
                difference = np.sqrt(np.square(image - images[other]).mean())
                if difference <= min(_LEVELS, _OF_CONTRAST * image.std(1).mean()):
                    twins[row] = other
                    break
    return twins
