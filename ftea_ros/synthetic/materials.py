"""Procedural textures and the materials made from them. No photograph is used."""

from __future__ import annotations

import colorsys
import string
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

TEXTURE_SIZE = 192
# Textures are drawn from a bank, and recoloured for each use, because drawing one costs more than a whole mesh.
_PRINTS, _PATTERNS = 1500, 400


@dataclass(frozen=True)
class Material:
    texture: np.ndarray  # TEXTURE_SIZE x TEXTURE_SIZE x 3 uint8, mirrored outside [0, 1]
    recolour: np.ndarray  # 3 x 4: the albedo is recolour @ (texel / 255, 1)
    repeat: float = 1.0
    gloss: float = 0.0
    clear: bool = False


def smooth_noise(rng: Generator, shape: tuple[int, int], cells: tuple[float, float]) -> np.ndarray:
    """Gaussian noise of about unit variance, with this many cells down and across."""
    coarse = rng.standard_normal((max(2, int(cells[0])), max(2, int(cells[1]))), dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def colour(rng: Generator, vivid: float = 0.65) -> np.ndarray:
    """An RGB colour in [0, 1]: saturated with probability `vivid`, else white, grey, beige or black."""
    hue = rng.random() if rng.random() < 0.6 else rng.normal(0.07, 0.06) % 1
    if rng.random() < vivid:
        return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.3, 0.95), rng.uniform(0.3, 1)))
    value = rng.uniform(0.7, 1) if rng.random() < 0.6 else rng.uniform(0.06, 0.7)
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0, 0.28), value))


def _fractal(rng: Generator, stretch: float = 1.0) -> np.ndarray:
    shape, decay = (TEXTURE_SIZE, TEXTURE_SIZE), rng.uniform(0.5, 1.2)
    noise = sum(decay**level * smooth_noise(rng, shape, (3 * 2**level, 3 * 2**level / stretch)) for level in range(6))
    return np.asarray(noise) / np.std(noise)


def _draw_picture(rng: Generator, image: np.ndarray) -> None:
    """Shaded, overlapping blobs, which stand in for the photograph on a package."""
    size = TEXTURE_SIZE
    picture = np.empty_like(image)
    palette = [colour(rng) * 255 for _ in range(3)]
    picture[:] = palette[0]
    for radius in np.sort(2 / rng.uniform(0.06, 1, 120))[::-1]:
        shade = (palette[rng.integers(3)] * rng.uniform(0.5, 1.2)).tolist()
        axes = int(radius * 1.5), int(radius * rng.uniform(0.5, 2))
        cv2.ellipse(picture, rng.integers(0, size, 2).tolist(), axes, rng.uniform(0, 180), 0, 360, shade, -1)
    picture = np.clip(picture * (1 + 0.2 * _fractal(rng)[..., None]), 0, 255).astype(np.uint8)
    mask = np.zeros((size, size), np.uint8)
    centre, half = rng.integers(30, size - 30, 2), rng.integers(20, 85, 2)
    if rng.random() < 0.5:
        cv2.ellipse(mask, centre.tolist(), half.tolist(), 0, 0, 360, (1,), -1)
    else:
        cv2.rectangle(mask, (centre - half).tolist(), (centre + half).tolist(), (1,), -1)
    cv2.copyTo(picture, mask, image)


@lru_cache(_PRINTS)
def _print(index: int) -> np.ndarray:
    rng, size = np.random.default_rng([1, index]), TEXTURE_SIZE
    palette = [(colour(rng) * 255).tolist() for _ in range(3)] + [[240, 238, 232], [25, 22, 25]]
    blend = np.linspace(0, rng.random() * (rng.random() < 0.3), size)[:, None, None] * np.ones((1, size, 1))
    image = ((1 - blend) * palette[0] + blend * palette[1]).astype(np.uint8)
    for _ in range(rng.integers(0, 6)):
        ink = palette[rng.integers(5)]
        x, y = rng.integers(0, size, 2).tolist()
        w, h = rng.integers(5, 75, 2).tolist()
        match rng.integers(5):
            case 0 | 1:
                cv2.rectangle(image, (0, y), (size, y + h), ink, -1)
            case 2:
                cv2.rectangle(image, (x - w, y - h), (x + w, y + h), ink, int(rng.choice([-1, -1, 2])))
            case 3:
                cv2.ellipse(image, (x, y), (w, h), rng.uniform(0, 180), 0, 360, ink, -1, cv2.LINE_AA)
            case _:
                cv2.fillPoly(image, [rng.integers(-60, size + 60, (3, 2)).astype(np.int32)], ink, cv2.LINE_AA)
    for _ in range(rng.integers(0, 3)):
        _draw_picture(rng, image)
    for _ in range(rng.integers(1, 6)):
        scale, ink = 0.25 * 6 ** rng.random(), palette[rng.integers(1, 5)]
        x, y = rng.integers(0, 110), rng.integers(15, size)
        for line in range(rng.integers(1, 8) if scale < 0.5 else 1):
            text = "".join(rng.choice(list(string.ascii_letters + "   "), rng.integers(3, 14)))
            origin = int(x), int(y + line * scale * 30)
            cv2.putText(image, text, origin, int(rng.integers(0, 5)), scale, ink, 1 + int(scale * 2), cv2.LINE_AA)
    return cv2.GaussianBlur(np.ascontiguousarray(np.rot90(image, rng.choice([0, 0, 1, 2]))), (3, 3), 0.7)


@lru_cache(_PATTERNS)
def _pattern(index: int) -> np.ndarray:
    """Grey wood grain, stone, carpet, planks, tiles, stripes or dots."""
    rng, size = np.random.default_rng([2, index]), TEXTURE_SIZE
    y, x = np.mgrid[:size, :size] / size * rng.integers(2, 9)
    match index % 8:
        case 0 | 1:
            value = _fractal(rng, stretch=rng.uniform(5, 25))
        case 2:
            value = np.sin(y * 12 + _fractal(rng, 6) * 3) * 0.8 + _fractal(rng, 12) * 0.6
        case 3 | 4:
            value = _fractal(rng)
        case 5:
            value = 0.6 * _fractal(rng, 10) + rng.normal(size=9)[y.astype(int)] - 3 * (y % 1 < 0.06)
        case 6:
            tiles = rng.normal(size=(9, 9))[y.astype(int), x.astype(int)] * rng.random()
            value = 0.4 * _fractal(rng) + tiles + rng.choice([-2.5, 2.5]) * ((y % 1 < 0.07) | (x % 1 < 0.07))
        case _:
            motifs = y % 1 < 0.5, (y % 1 < 0.5) ^ (x % 1 < 0.5), np.hypot(y % 1 - 0.5, x % 1 - 0.5) < 0.25
            value = motifs[rng.integers(3)] * 3.0 - 1.5
    return np.repeat(np.clip(128 + 50 * value, 0, 255).astype(np.uint8)[..., None], 3, axis=2)


def _gloss(rng: Generator) -> float:
    return rng.uniform(0, 0.15) if rng.random() < 0.6 else rng.uniform(0.15, 0.8)


def patterned(rng: Generator, base: np.ndarray, contrast: float, repeat: float = 1.0) -> Material:
    swing = contrast * (base + 0.1) * rng.uniform(0.7, 1.3, 3)
    recolour = np.column_stack([swing, np.zeros((3, 2)), base - swing / 2])
    return Material(_pattern(int(rng.integers(_PATTERNS))), recolour, repeat, _gloss(rng))


def plain(rng: Generator, vivid: float = 0.55) -> Material:
    """Plastic, china, card or cloth."""
    return patterned(rng, colour(rng, vivid), 0.05 if rng.random() < 0.75 else rng.uniform(0.1, 0.9))


def printed(rng: Generator) -> Material:
    """A package's label."""
    channels = np.eye(3)[rng.permutation(3)] if rng.random() < 0.5 else np.eye(3)
    strength = rng.uniform(0.7, 1) if rng.random() < 0.8 else rng.uniform(0.3, 0.7)
    recolour = np.column_stack([channels * strength, colour(rng) * (1 - strength)])
    return Material(_print(int(rng.integers(_PRINTS))), recolour, rng.uniform(0.7, 1.3), _gloss(rng))


def furnishing(rng: Generator, span: float) -> Material:
    """The finish of a table, floor or wall that is `span` metres long."""
    if rng.random() < 0.06:  # a printed cloth or a poster: colour edges that are not objects
        return replace(printed(rng), repeat=span / rng.uniform(0.25, 1), gloss=0.0)
    wood = np.array(colorsys.hsv_to_rgb(rng.uniform(0.03, 0.12), rng.uniform(0.1, 0.6), rng.uniform(0.25, 0.95)))
    base = wood if rng.random() < 0.4 else colour(rng, 0.2)
    return patterned(rng, base, 0.04 * 28 ** rng.random(), span / rng.uniform(0.2, 1.2))
