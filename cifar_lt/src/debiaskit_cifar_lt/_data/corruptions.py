"""Ten of Hendrycks and Dietterich's corruptions, with the strengths they chose for CIFAR.

Each maps [images, 32, 32, 3] in [0, 1], a level from 0 to 4 and a generator to such images, which
may still need clipping.
"""

import io
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from debiaskit_cifar_lt._data import textures
from debiaskit_cifar_lt._data.images import SIDE, Pixels
from debiaskit_cifar_lt._data.textures import Floats

_LUMA = np.array([0.299, 0.587, 0.114])
_ICE, _WATER, _MUD = np.array([(215, 232, 255), (175, 238, 238), (63, 42, 20)]) / 255


def snow(images: Floats, level: int, generator: Generator) -> Floats:
    mean, spread, zoom, threshold, radius, sigma, kept = (
        (0.1, 0.2, 1, 0.6, 8, 3, 0.95),
        (0.1, 0.2, 1, 0.5, 10, 4, 0.9),
        (0.15, 0.3, 1.75, 0.55, 10, 4, 0.9),
        (0.25, 0.3, 2.25, 0.6, 12, 6, 0.85),
        (0.3, 0.3, 1.25, 0.65, 14, 12, 0.8),
    )[level]
    noise = textures.zoom_centre(generator.normal(mean, spread, images.shape[:3]), zoom)
    angles = np.radians(generator.uniform(-135, -45, len(images)))
    flakes = textures.streak(noise.clip(max=1) * (noise >= threshold), radius, sigma, angles)
    whitened = np.maximum(images, 1.5 * (images @ _LUMA)[..., None] + 0.5)
    return kept * images + (1 - kept) * whitened + (flakes + flakes[:, ::-1, ::-1])[..., None]


def frost(images: Floats, level: int, generator: Generator) -> Floats:
    kept, added = ((1, 0.2), (1, 0.3), (0.9, 0.4), (0.85, 0.4), (0.75, 0.45))[level]
    return kept * images + added * textures.ice(len(images), generator)[..., None] * _ICE


def fog(images: Floats, level: int, generator: Generator) -> Floats:
    density, decay = ((0.2, 3), (0.5, 3), (0.75, 2.5), (1, 2), (1.5, 1.75))[level]
    clouds = textures.plasma(len(images), decay, generator)[..., None]
    brightest = images.max((1, 2, 3), keepdims=True)
    return (images + density * clouds) * brightest / (brightest + density)


def brightness(images: Floats, level: int, generator: Generator) -> Floats:
    value = images.max(-1, keepdims=True)
    # Hue and saturation fix the channels' ratios to the value; black counts as grey.
    ratios = np.divide(images, value, out=np.ones_like(images), where=value > 0)
    return ratios * (value + (0.05, 0.1, 0.15, 0.2, 0.3)[level]).clip(max=1)


def contrast(images: Floats, level: int, generator: Generator) -> Floats:
    means = images.mean((1, 2), keepdims=True)
    return means + (0.75, 0.5, 0.4, 0.3, 0.15)[level] * (images - means)


def spatter(images: Floats, level: int, generator: Generator) -> Floats:
    mean, spread, sigma, threshold = (
        (0.62, 0.1, 0.7, 0.7),
        (0.65, 0.1, 0.8, 0.7),
        (0.65, 0.3, 1, 0.69),
        (0.65, 0.1, 0.7, 0.69),
        (0.65, 0.1, 0.5, 0.68),
    )[level]
    depth = textures.blur(generator.normal(mean, spread, images.shape[:3]), sigma)
    if level < 3:
        return images + 0.5 * textures.glints(depth * (depth >= threshold))[..., None] * _WATER
    cover = textures.blur((depth > threshold).astype(float), 0.6)[..., None]
    return images + cover * (cover >= 0.8) * (_MUD - images)


def elastic(images: Floats, level: int, generator: Generator) -> Floats:
    shares = (
        (0, 0, 0.08),
        (0.05, 0.2, 0.07),
        (0.08, 0.06, 0.06),
        (0.1, 0.04, 0.05),
        (0.1, 0.03, 0.03),
    )[level]
    reach, smoothness, jitter = SIDE * np.array(shares)
    grid = np.indices((SIDE, SIDE), dtype=float)
    anchors = np.array([(26, 26), (26, 6), (6, 6)], dtype=float)
    moved = anchors + generator.uniform(-jitter, jitter, (len(images), 3, 2))
    backward = np.linalg.inv(np.pad(moved, [(0, 0), (0, 0), (0, 1)], constant_values=1)) @ anchors
    sources = np.einsum("nij,iyx->njyx", backward, np.concatenate([grid, np.ones_like(grid[:1])]))
    noise = generator.uniform(-1, 1, (2 * len(images), SIDE, SIDE))
    shifts = reach * textures.blur(noise, smoothness, "reflect", truncate=3).reshape(sources.shape)
    return _resample(_resample(images, sources, "mirror"), grid + shifts, "reflect")


def jpeg(images: Floats, level: int, generator: Generator) -> Floats:
    def compress(image: Image.Image) -> Image.Image:
        image.save(file := io.BytesIO(), "JPEG", quality=(80, 65, 58, 50, 40)[level])
        return Image.open(file)

    return _through_pillow(images, compress)


def pixelate(images: Floats, level: int, generator: Generator) -> Floats:
    small, box = int(SIDE * (0.95, 0.9, 0.85, 0.75, 0.65)[level]), Image.Resampling.BOX
    return _through_pillow(images, lambda x: x.resize((small, small), box).resize(x.size, box))


def saturate(images: Floats, level: int, generator: Generator) -> Floats:
    factor, added = ((0.3, 0), (0.1, 0), (1.5, 0), (2, 0.1), (2.5, 0.2))[level]
    value = images.max(-1, keepdims=True)
    chroma = value - images.min(-1, keepdims=True)
    # The hue fixes how far below the value each channel lies, in chromas. Grey's hue is red.
    depths = np.where(chroma > 0, (value - images) / chroma.clip(min=1e-9), (0, 1, 1))
    return value - depths * np.minimum(factor * chroma + added * value, value)


CORRUPTIONS = (snow, frost, fog, brightness, contrast, spatter, elastic, jpeg, pixelate, saturate)
"""In the order of the classes that they are aligned with, as Nam et al. pair them."""


def corrupt(pixels: Pixels, kind: int, severity: int, generator: Generator) -> Pixels:
    """`severity` runs from 1 to 5."""
    return _as_bytes(CORRUPTIONS[kind](pixels / 255, severity - 1, generator))


def _as_bytes(images: Floats) -> Pixels:
    return np.rint(255 * images.clip(0, 1)).astype(np.uint8)


def _through_pillow(images: Floats, change: Callable[[Image.Image], Image.Image]) -> Floats:
    return np.stack([np.asarray(change(Image.fromarray(x))) for x in _as_bytes(images)]) / 255


def _resample(images: Floats, sources: Floats, mode: str) -> Floats:
    """Bilinearly; `sources` is [images, 2, 32, 32], the row and column that each pixel reads."""
    planes = [
        [ndimage.map_coordinates(plane, places, order=1, mode=mode) for plane in image]
        for image, places in zip(images.transpose(0, 3, 1, 2), sources, strict=True)
    ]
    return np.array(planes).transpose(0, 2, 3, 1)
