import numpy as np
import pytest
import torch
from torchvision.transforms.v2 import functional as transforms

from debiaskit_cifar_lt._data.augment import MEAN, STD, crop_and_flip, normalise


@pytest.mark.parametrize(("side", "padding"), [(32, 4), (28, 2), (24, 0)])
def test_augmentation_draws_exactly_torchvisions_crops_and_their_mirror_images(side, padding):
    torch.manual_seed(0)
    pixels = torch.randint(256, (32, 32, 3), dtype=torch.uint8)
    padded = transforms.pad(pixels.permute(2, 0, 1), [padding])
    crops = [transforms.crop(padded, top, left, side, side) for top, left in np.ndindex(9, 9)]
    expected = {view.numpy().tobytes() for crop in crops for view in (crop, crop.flip(2))}
    drawn = crop_and_flip(pixels.expand(2000, -1, -1, -1), side).permute(0, 3, 1, 2)
    assert {view.numpy().tobytes() for view in drawn} == expected
    torch.testing.assert_close(
        normalise(pixels[None])[0], transforms.normalize(pixels.permute(2, 0, 1) / 255, MEAN, STD)
    )
