"""The biased sets: who is in them, and with which corruption."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision.transforms.v2 import functional as transforms

from debiaskit.harness import UserError, data_dir
from debiaskit.harness._settings import resolve
from debiaskit_cifar_lt._config import Config
from debiaskit_cifar_lt._data import corrupted
from debiaskit_cifar_lt._data.augment import MEAN, STD, crop_and_flip, normalise
from debiaskit_cifar_lt._data.images import Images
from debiaskit_cifar_lt._data.long_tail import class_sizes, shot_groups
from debiaskit_cifar_lt._data.splits import Splits, load_splits
from debiaskit_cifar_lt._metrics import accuracies
from debiaskit_cifar_lt._task import TASK

quick_property = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def splits(**flags):
    return load_splits(resolve(TASK, flags).config)


def identities(images):
    return {image.tobytes() for image in images.pixels}


@pytest.mark.parametrize(
    ("imbalance", "cifar10", "cifar100"),
    [(0.2, 25423, 24856), (0.1, 20431, 19573), (0.02, 13996, 12608), (0.01, 12406, 10847)],
)
def test_the_sizes_are_the_published_ones(imbalance, cifar10, cifar100):
    assert sum(class_sizes(5000, 10, imbalance)) == cifar10
    assert sum(class_sizes(500, 100, imbalance)) == cifar100


@pytest.mark.parametrize(("dataset", "size"), [("cifar10-lt", 12406), ("cifar100-lt", 10847)])
def test_the_real_training_sets(dataset, size):
    config = Config(dataset=dataset)
    if not (data_dir() / config.source).is_dir():
        pytest.skip(f"needs CIFAR: run debiaskit-cifar-lt prepare --dataset {dataset}")
    train, test, about = load_splits(config)
    assert (len(train), about["train"], len(test)) == (size, size, 10000)


@quick_property
@given(st.integers(1, 50000), st.sampled_from([10, 100]))
def test_a_refused_imbalance_names_one_that_just_works(largest, classes):
    with pytest.raises(UserError) as refused:
        class_sizes(largest, classes, 0.99 / largest)
    named = float(re.search(r"works is ([\d.]+)$", str(refused.value))[1])
    assert class_sizes(largest, classes, named)[-1] == 1
    assert named < 1.01 / largest


@pytest.mark.parametrize(
    ("largest", "classes", "counts"), [(500, 100, [35, 35, 30]), (5000, 10, [4, 3, 3])]
)
def test_the_shot_groups_are_the_usual_ones(largest, classes, counts):
    assert list(map(len, shot_groups(class_sizes(largest, classes, 0.01)).values())) == counts


def test_only_the_data_seed_chooses_the_tail(data):
    usual = identities(splits(imbalance=0.2).train)
    assert identities(splits(imbalance=0.2, seed=1).train) == usual
    assert identities(splits(imbalance=0.2, data_seed=1).train) != usual
    assert identities(splits(imbalance=0.1).train) < usual


def test_validation_is_balanced_unseen_and_not_the_test_set(data):
    whole, (train, held_out, about) = splits(imbalance=1.0), splits(imbalance=0.5, validation=50)
    assert np.bincount(held_out.labels).tolist() == [5] * 10
    assert identities(held_out) <= identities(whole.train) - identities(train)
    assert (about["train"], about["scored_on"]) == (sum(class_sizes(20, 10, 0.5)), "validation")


@quick_property
@given(st.integers(1, 300), st.floats(0, 1))
def test_each_class_has_the_share_rho_aligned_and_the_rest_spread_evenly(each, rho):
    labels = np.arange(10 * each) % 10
    kinds = corrupted.deal_corruptions(Images(None, labels), rho, np.random.default_rng(0))
    for label in range(10):
        counts = np.bincount(kinds[labels == label], minlength=10)
        assert abs(counts[label] - rho * each) <= 0.5
        assert np.ptp(np.delete(counts, label)) <= 1


def test_corrupted_images_are_made_once_for_each_setting(data, monkeypatch):
    flags = {"dataset": "corrupted-cifar10", "rho": 0.8}
    first = splits(**flags).description
    changes = [{"rho": 0.5}, {"severity": 2}, {"data_seed": 1}, {}]
    assert len({splits(**flags | change).description["fingerprint"] for change in changes}) == 4
    assert first["conflicting"] == 40
    monkeypatch.setattr(corrupted, "corrupt", None)
    assert splits(**flags).description == first


def test_each_image_gets_the_corruption_that_is_recorded_for_it(data, monkeypatch):
    monkeypatch.setattr(corrupted, "corrupt", lambda pixels, kind, *_: np.full_like(pixels, kind))
    for split in splits(dataset="corrupted-cifar10", rho=0.5)[:2]:
        assert np.array_equal(split.pixels[:, 0, 0, 0], split.corruptions)


@pytest.fixture
def dfa(data):
    """DFA's layout, in which a pixel holds the label and the bias that the file's name gives."""
    root = data / "cifar10" / "cifar10c"
    for part, shift in {
        "0.5pct/align": 0,
        "0.5pct/conflict": 1,
        "0.5pct/valid": 2,
        "test": 3,
    }.items():
        for label in range(10):
            (folder := root / part / str(label)).mkdir(parents=True)
            bias = (label + shift) % 10
            Image.new("RGB", (32, 32), (label, bias, 0)).save(folder / f"77_{label}_{bias}.png")
            (folder / ".DS_Store").touch()
    return root


def test_dfas_folders(dfa):
    config = resolve(TASK, {"dataset": "dfa-cifar10", "rho": 0.995}).config
    train, test, about = load_splits(config)
    assert (about["train"], about["conflicting"], about["test"]) == (20, 10, 10)
    assert np.array_equal(train.pixels[:, 0, 0, :2].T, [train.labels, train.corruptions])
    valid = load_splits(replace(config, validation=1, data=dfa)).test
    assert [(split.corruptions - split.labels)[0] for split in (valid, test)] == [2, 3]


def test_what_is_wrong_with_dfas_folders_is_named(dfa, refusal):
    line = "prepare --dataset dfa-cifar10 --rho"
    assert "there is only 0.5pct" in refusal(f"{line} 0.95")
    assert "Put its cifar10c folder in" in refusal(f"{line} 0.995 --data elsewhere")
    Image.new("RGB", (28, 28)).save(stray := dfa / "test/0/1_0_0.png")
    assert "1_0_0.png has 28×28 pixels" in refusal(f"{line} 0.995")
    stray.rename(stray := stray.with_name("notes.png"))
    assert "notes.png is not named ID_LABEL_BIAS" in refusal(f"{line} 0.995")
    stray.unlink()
    Path(dfa, "test/0/77_0_3.png").unlink()
    assert "have no airplane" in refusal(f"{line} 0.995")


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


def test_accuracies_by_hand():
    train = Images(None, np.repeat([0, 1, 2], [500, 20, 19]))
    test, predicted = Images(None, np.array([0, 0, 1, 1, 2])), np.array([0, 0, 1, 0, 0])
    by_class = {"class.a": 100, "class.b": 50, "class.c": 0}
    assert accuracies(predicted, Splits(train, test, {}), "abc") == {
        **{"accuracy": 60, "many": 100, "medium": 50, "few": 0, **by_class}
    }
    test = replace(test, corruptions=np.array([0, 1, 0, 2, 0]))
    assert accuracies(predicted, Splits(train, test, {}), "abc") == {
        **{"accuracy": 60, "aligned": 100, "conflicting": 50, **by_class}
    }
