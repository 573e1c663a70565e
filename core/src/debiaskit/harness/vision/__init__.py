"""What the image tasks share: users' image files, ResNet-18, and fast layers for small maps.

Install the `vision` extra for it.
"""

from debiaskit.harness.vision._convolutions import RowConv, as_rows
from debiaskit.harness.vision._files import find_images, read_image
from debiaskit.harness.vision._inference import apply_in_parts, classify_files
from debiaskit.harness.vision._norm import counting, use_row_norms
from debiaskit.harness.vision._resnet import ResNet18, RowResNet18

__all__ = [
    "ResNet18",
    "RowConv",
    "RowResNet18",
    "apply_in_parts",
    "as_rows",
    "classify_files",
    "counting",
    "find_images",
    "read_image",
    "use_row_norms",
]
