"""Cheap changes that keep the network from learning its scenes by heart."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from ftea_ros.frame import Frame, Intrinsics


def augment(rng: Generator, frame: Frame, labels: np.ndarray, shape: tuple[int, int]) -> tuple[Frame, np.ndarray]:
    """A mirrored, zoomed and recoloured copy of this height and width, now and then with parts missing."""
    scale = max(shape[0] / frame.shape[0], shape[1] / frame.shape[1]) * (1 + 0.35 * rng.random() * (rng.random() < 0.5))
    left, top = (np.array(frame.shape[::-1]) * scale - shape[::-1]) * rng.random(2)
    matrix = np.array([[scale, 0, (scale - 1) / 2 - left], [0, scale, (scale - 1) / 2 - top]])
    if rng.random() < 0.5:
        matrix[0] = (0, 0, shape[1] - 1) - matrix[0]
    k = frame.intrinsics
    intrinsics = Intrinsics(k.fx * scale, k.fy * scale, *(matrix @ (k.cx, k.cy, 1)))

    def warp(image: np.ndarray, interpolation: int) -> np.ndarray:
        return cv2.warpAffine(image, matrix, shape[::-1], flags=interpolation, borderMode=cv2.BORDER_REPLICATE)

    rgb = _recolour(rng, warp(frame.rgb, cv2.INTER_LINEAR))
    depth = warp(frame.depth, cv2.INTER_NEAREST) * np.float32(np.exp(rng.normal(0, 0.08)))
    labels = warp(labels.astype(np.uint16), cv2.INTER_NEAREST)
    # Now and then one stream must manage alone, as it does in the dark, or closer than the sensor can measure.
    if (chance := rng.random()) < 0.02:
        depth[:] = 0
    elif chance < 0.035:
        rgb //= 32
    ignore = None
    if rng.random() < 0.05:
        blanked = np.zeros(shape, np.uint8)
        corners = rng.random(2) * shape[::-1] + rng.normal(0, shape[1] / 6, (4, 2))
        ignore = cv2.fillConvexPoly(blanked, corners.astype(np.int32), (1,)) > 0
        labels[ignore] = 0
    return Frame(rgb, depth, intrinsics, ignore=ignore), labels


def _recolour(rng: Generator, rgb: np.ndarray) -> np.ndarray:
    channels = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
    saturation = rng.uniform(0.5, 1.2)
    mixing = (saturation * channels + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.04, (3, 1)) + rng.normal(0, 0.15))
    curve = 255 * np.linspace(rng.uniform(0, 0.06), 1, 256) ** np.exp(rng.normal(0, 0.2))
    return cv2.LUT(cv2.transform(rgb, mixing), curve.astype(np.uint8))
