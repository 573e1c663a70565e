"""The random layers that the weather corruptions lay over an image: [images, 32, 32] each."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from debiaskit_cifar_lt._data.images import SIDE

Floats = NDArray[np.floating]


def blur(layers: Floats, sigma: float, mode: str = "nearest", truncate: float = 4.0) -> Floats:
    return ndimage.gaussian_filter(layers, (0, sigma, sigma), mode=mode, truncate=truncate)


def zoom_centre(layers: Floats, factor: float) -> Floats:
    """Magnify the middle bilinearly, keeping the size."""
    kept = int(np.ceil(SIDE / factor))
    places = np.linspace(0, kept - 1, round(kept * factor)) + (SIDE - kept) // 2
    places = places[(len(places) - SIDE) // 2 :][:SIDE]
    weights = (1 - np.abs(places[:, None] - np.arange(SIDE))).clip(min=0)
    return weights @ layers @ weights.T


def streak(layers: Floats, radius: int, sigma: float, angles: Floats) -> Floats:
    """One-sided motion blur: a pixel averages 2·radius + 1 pixels along its layer's angle."""
    weights = np.exp(-(np.arange(2 * radius + 1) ** 2) / (2 * sigma**2))
    each, places = np.arange(len(layers))[:, None, None], np.arange(SIDE)
    total = np.zeros_like(layers)
    for distance, weight in enumerate(weights / weights.sum()):
        rows, columns = (
            (places + np.rint(distance * along(angles)).astype(int)[:, None]).clip(0, SIDE - 1)
            for along in (np.sin, np.cos)
        )
        total += weight * layers[each, rows[:, :, None], columns[:, None, :]]
    return total


def plasma(count: int, decay: float, generator: Generator) -> Floats:
    """Diamond-square clouds in [0, 1] that wrap around; the noise falls by decay² a halving."""
    heights, noise = np.zeros((count, 1, 1)), 1.0

    def between(*neighbours: Floats) -> Floats:
        return np.mean(neighbours, axis=0) + generator.uniform(-noise, noise, heights.shape)

    while (side := heights.shape[1]) < SIDE:
        below, right = np.roll(heights, -1, 1), np.roll(heights, -1, 2)
        centres = between(heights, below, right, np.roll(below, -1, 2))
        finer = np.empty((count, 2 * side, 2 * side))
        finer[:, ::2, ::2], finer[:, 1::2, 1::2] = heights, centres
        finer[:, ::2, 1::2] = between(heights, right, centres, np.roll(centres, 1, 1))
        finer[:, 1::2, ::2] = between(heights, below, centres, np.roll(centres, 1, 2))
        heights, noise = finer, noise / decay**2
    return _to_unit_range(heights)


def ice(count: int, generator: Generator) -> Floats:
    """Stands in for photographs of frost: a milky film in [0, 1], with needles at three angles."""
    film = 0.3 + 0.35 * plasma(count, 1.3, generator)
    angles = generator.uniform(0, np.pi, count)
    for turn in (0, np.pi / 3, 2 * np.pi / 3):
        seeds = np.where(generator.random(film.shape) < 0.025, 1.0, 0.0)
        film += 1.3 * streak(seeds, 4, 5, angles + turn)
    return film.clip(0, 1)


def glints(drops: Floats) -> Floats:
    """Light on the rims of water drops, in [0, 1]: their distance from an edge, embossed."""
    wet = drops > 0
    rims = wet & ~ndimage.minimum_filter(wet, (1, 3, 3))
    # Layers lie 1000 apart, so that no distance is to another layer's rim.
    distances = ndimage.distance_transform_edt(~rims, sampling=(1000, 1, 1)).clip(max=20)
    levels = ndimage.uniform_filter(distances, (1, 3, 3), mode="mirror").astype(int)
    shares = (levels[..., None] <= np.arange(21)).mean((1, 2))
    equalised = _to_unit_range(shares[np.arange(len(drops))[:, None, None], levels])
    relief = ndimage.correlate(equalised, [[[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]], mode="mirror")
    return _to_unit_range(drops * ndimage.uniform_filter(relief.clip(0, 1), (1, 3, 3)))


def _to_unit_range(layers: Floats) -> Floats:
    raised = layers - layers.min((1, 2), keepdims=True)
    return raised / raised.max((1, 2), keepdims=True).clip(min=1e-6)
