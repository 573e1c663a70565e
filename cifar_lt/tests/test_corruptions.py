"""Each corruption against a plain, one-image form of it, or a property that defines it."""

import colorsys

import numpy as np
import pytest
from scipy import ndimage

from debiaskit_cifar_lt._data import corruptions, textures
from debiaskit_cifar_lt._data.corruptions import CORRUPTIONS, corrupt


def generator():
    return np.random.default_rng(0)


NOISE = generator().random((20, 32, 32, 3))
SCENES = (0.5 + 4 * (ndimage.gaussian_filter(NOISE, (0, 2, 2, 0.5)) - 0.5)).clip(0, 1)
PIXELS = np.rint(255 * SCENES).astype(np.uint8)
each_kind = pytest.mark.parametrize("kind", range(10), ids=[f.__name__ for f in CORRUPTIONS])


@each_kind
def test_the_five_severities_differ_and_each_is_repeatable(kind):
    first, again = ([corrupt(PIXELS[:3], kind, s, generator()) for s in range(1, 6)] for _ in "ab")
    assert np.array_equal(first, again)
    assert len({images.tobytes() for images in [PIXELS[:3], *first]}) == 6


@each_kind
@pytest.mark.filterwarnings("error")
def test_black_and_white_images_give_finite_values(kind):
    flat = np.stack([np.zeros((32, 32, 3)), np.ones((32, 32, 3))])
    assert all(np.isfinite(CORRUPTIONS[kind](flat, level, generator())).all() for level in range(5))


@pytest.mark.parametrize(
    ("name", "level", "change"),
    [
        ("brightness", 4, lambda h, s, v: (h, s, min(1, v + 0.3))),
        ("saturate", 0, lambda h, s, v: (h, 0.3 * s, v)),
        ("saturate", 4, lambda h, s, v: (h, min(1, 2.5 * s + 0.2), v)),
    ],
)
def test_colour_changes_are_those_of_hsv(name, level, change):
    colours = np.vstack([NOISE[0, 0], [(0, 0, 0), (0.5, 0.5, 0.5), (1, 1, 1), (1, 0, 0)]])
    expected = [colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*rgb))) for rgb in colours]
    changed = getattr(corruptions, name)(colours[None, None], level, generator())
    np.testing.assert_allclose(changed[0, 0], expected, atol=1e-9)


def test_contrast_keeps_each_channels_mean_and_scales_its_spread():
    faded = corruptions.contrast(SCENES, 4, generator())
    np.testing.assert_allclose(faded.mean((1, 2)), SCENES.mean((1, 2)))
    np.testing.assert_allclose(faded.std((1, 2)), 0.15 * SCENES.std((1, 2)))


def test_pixelate_leaves_twenty_distinct_rows():
    assert len(np.unique(corruptions.pixelate(NOISE[:1], 4, generator())[0], axis=0)) == 20


def test_jpeg_loses_more_at_each_level():
    errors = [np.abs(corruptions.jpeg(SCENES, n, generator()) - SCENES).mean() for n in range(5)]
    assert errors == sorted(errors)


def test_fog_on_grey_spans_the_range_of_its_formula():
    foggy = corruptions.fog(np.full((3, 32, 32, 3), 0.5), 4, generator())
    np.testing.assert_allclose(foggy.min((1, 2, 3)), 0.5 * 0.5 / (0.5 + 1.5))
    np.testing.assert_allclose(foggy.max((1, 2, 3)), 0.5)


def test_clouds_are_smooth_also_across_their_edges():
    clouds = textures.plasma(50, 1.75, generator())
    for axis in (1, 2):
        steps = np.abs(clouds - np.roll(clouds, 1, axis)).mean((0, 3 - axis))
        assert steps.max() < 0.07


def test_elastic_at_level_one_moves_each_anchor_within_its_bound():
    places = np.moveaxis(np.indices((32, 32), dtype=float), 0, -1)
    moved = corruptions.elastic(np.repeat(places[None], 100, 0), 0, generator())
    shifts = np.abs(moved - places)[:, [26, 26, 6], [26, 6, 6]]
    # These are the inverse map's shifts, which the map's own stretch can enlarge.
    assert 0.5 * 2.56 < shifts.max() < 1.6 * 2.56
    assert shifts.mean() == pytest.approx(2.56 / 2, rel=0.15)


def test_mud_is_brown_and_water_only_brightens():
    white, grey = np.ones((5, 32, 32, 3)), np.full((5, 32, 32, 3), 0.3)
    darkest = corruptions.spatter(white, 4, generator()).min((0, 1, 2))
    np.testing.assert_allclose(255 * darkest, (63, 42, 20), atol=3)
    added = corruptions.spatter(grey, 1, generator()) - grey
    assert added.min() == 0
    np.testing.assert_allclose(255 * added.max((0, 1, 2)), np.array([175, 238, 238]) / 2)


def test_snow_is_the_same_upside_down():
    snowy = corruptions.snow(np.zeros((3, 32, 32, 3)), 4, generator())
    np.testing.assert_allclose(snowy, snowy[:, ::-1, ::-1])
    assert snowy.min() >= 0.2 * 0.5 - 1e-9
    assert snowy.std() > 0.02


@pytest.mark.parametrize(("factor", "kept"), [(1, 32), (1.25, 26), (1.75, 19), (2.25, 15)])
def test_the_zoom_is_scipys(factor, kept):
    layer, top = NOISE[0, ..., 0], (32 - kept) // 2
    large = ndimage.zoom(layer[top : top + kept, top : top + kept], factor, order=1)
    trim = (len(large) - 32) // 2
    expected = large[trim : trim + 32, trim : trim + 32]
    np.testing.assert_allclose(textures.zoom_centre(layer[None], factor)[0], expected, atol=1e-9)


def test_a_point_streaks_to_one_side_with_gaussian_weights():
    point = np.zeros((1, 32, 32))
    point[0, 10, 10] = 1
    streaked = textures.streak(point, 1, 1, np.array([-np.pi / 2]))[0]
    weights = np.exp([0, -0.5, -2])
    np.testing.assert_allclose(streaked[10:13, 10], weights / weights.sum())
    assert streaked.sum() == pytest.approx(1)
