"""Cheap changes that keep the network from learning its scenes by heart."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from ftea_ros.frame import PLAUSIBLE_DEPTH, Frame, Intrinsics
from ftea_ros.grouping.zoom import PADDING


def any_view(rng: Generator, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Left, top, width and height of a window with the proportions of `shape`: most or all of the frame."""
    whole = np.array(labels.shape[::-1])
    size = np.array(shape[::-1]) * (whole / shape[::-1]).min() / (1 + 0.35 * rng.random() * (rng.random() < 0.5))
    return np.concatenate([(whole - size) * rng.random(2), size])


def close_view(rng: Generator, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A window as the zoom-in would cut it around an imperfect mask: one object, a piece, a pair, or nothing real."""
    areas, whole = np.bincount(labels.ravel())[1:], np.array(labels.shape[::-1])
    chances = np.sqrt(areas) * (areas > labels.size / 1000)
    if not chances.any() or rng.random() < 0.04:
        size = whole * rng.uniform(0.08, 0.4, 2)
        return np.concatenate([(whole - size) * rng.random(2), size])
    chosen = labels == 1 + rng.choice(len(areas), p=chances / chances.sum())
    if rng.random() < 0.1:
        touching = labels[(cv2.dilate(chosen.view(np.uint8), np.ones((5, 5), np.uint8)) > 0) & (labels > 0) & ~chosen]
        chosen |= labels == (rng.choice(touching) if touching.size else -1)
    corner, size = np.reshape(cv2.boundingRect(chosen.view(np.uint8)), (2, 2))
    before, after = (PADDING + rng.normal(0, 0.2 if rng.random() < 0.15 else 0.04, (2, 2))).clip(-0.3) * size
    low, high = np.maximum(corner - before, 0), np.minimum(corner + size + after, whole)
    return np.concatenate([low, np.maximum(high - low, 8)])


def augment(
    rng: Generator, frame: Frame, labels: np.ndarray, view: np.ndarray, shape: tuple[int, int]
) -> tuple[Frame, np.ndarray]:
    """The view at this height and width, perhaps mirrored, recoloured, and now and then with parts missing."""
    scale = shape[::-1] / view[2:]
    matrix = np.column_stack([np.diag(scale), (0.5 - view[:2]) * scale - 0.5])
    if rng.random() < 0.5:
        matrix[0] = (0, 0, shape[1] - 1) - matrix[0]
    k = frame.intrinsics
    intrinsics = Intrinsics(*(scale * (k.fx, k.fy)), *(matrix @ (k.cx, k.cy, 1)))

    def warp(image: np.ndarray, interpolation: int) -> np.ndarray:
        return cv2.warpAffine(image, matrix, shape[::-1], flags=interpolation, borderMode=cv2.BORDER_REPLICATE)

    rgb = _recolour(rng, warp(frame.rgb, cv2.INTER_LINEAR))
    depth = warp(frame.depth, cv2.INTER_NEAREST) * np.float32(np.exp(rng.normal(0, 0.08)))
    depth *= (depth > PLAUSIBLE_DEPTH[0]) & (depth < PLAUSIBLE_DEPTH[1])  # a crop of such depth alone would be refused
    labels = warp(labels.astype(np.uint16), cv2.INTER_NEAREST)
    # Now and then one stream must manage alone, as it does in the dark, or closer than the sensor can measure.
    if (chance := rng.random()) < 0.02:
        depth[:] = 0
    elif chance < 0.035 and (depth > 0).mean() > 0.6:
        rgb //= 32
    elif chance < 0.09:
        rgb = cv2.convertScaleAbs(rgb, alpha=rng.uniform(0.3, 0.7))
    elif chance < 0.102:
        rgb, depth, labels = *_covered_lens(rng, shape), 0 * labels
    ignore = None
    if rng.random() < 0.05:
        blanked = np.zeros(shape, np.uint8)
        corners = rng.random(2) * shape[::-1] + rng.normal(0, shape[1] / 6, (4, 2))
        ignore = cv2.fillConvexPoly(blanked, corners.astype(np.int32), (1,)) > 0
        labels[ignore] = 0
    return Frame(rgb, depth, intrinsics, ignore=ignore), labels


def _covered_lens(rng: Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Colour and depth with nothing in them but noise. A network that never met these sees objects in them."""
    level, grain = rng.random(3) * rng.choice([0, 20, 255]), rng.choice([0, 2, 6, 70])
    rgb = (level + grain * rng.standard_normal((*shape, 3), dtype=np.float32)).clip(0, 255).astype(np.uint8)
    return rgb, rng.uniform(0.3, 2, shape) * (rng.random(shape) < rng.choice([0, 0, 0.01, 1]))


def _recolour(rng: Generator, rgb: np.ndarray) -> np.ndarray:
    channels = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
    saturation = rng.uniform(0.5, 1.2)
    mixing = (saturation * channels + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.04, (3, 1)) + rng.normal(0, 0.15))
    curve = 255 * np.linspace(rng.uniform(0, 0.06), 1, 256) ** np.exp(rng.normal(0, 0.2))
    return cv2.LUT(cv2.transform(rgb, mixing), curve.astype(np.uint8))
