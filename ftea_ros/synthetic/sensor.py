"""What real cameras do to a perfect picture. Lengths in pixels are for an image 320 wide, and scale with it."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import smooth_noise
from ftea_ros.synthetic.render import View

SENSORS = {"structured light": 0.45, "stereo": 0.38, "time of flight": 0.12, "simulator": 0.05}  # shares of the scenes


def _noise(rng: Generator, shape: tuple[int, int], grain: float) -> np.ndarray:
    """Unit noise whose features are `grain` pixels across."""
    return smooth_noise(rng, shape, (320 / grain * shape[0] / shape[1], 320 / grain))


def expose(rng: Generator, radiance: np.ndarray) -> np.ndarray:
    """Uneven light, auto-exposure, white balance, blur, sharpening and noise. Gives uint8 RGB."""
    shape, pixel = (radiance.shape[0], radiance.shape[1]), radiance.shape[1] / 320
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    falloff = rng.uniform(0, 0.3) * _noise(rng, shape, rng.uniform(60, 160)) - rng.uniform(0, 0.4) * (x * x + y * y)
    image = np.sqrt(radiance * np.exp(falloff, dtype=np.float32)[..., None])
    level = rng.uniform(0.35, 0.75) if rng.random() < 0.9 else rng.uniform(0.08, 0.35)
    gain = (level / (image[::4, ::4].mean() + 0.02)) ** 0.75 * np.exp(rng.normal(0, 0.045, 3))
    image = cv2.GaussianBlur(cv2.transform(image, np.diag(gain * 255)), (0, 0), rng.uniform(0.3, 0.75) * pixel)
    if rng.random() < 0.4:
        amount = rng.uniform(0.2, 0.9)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), pixel), -amount, 0)
    grain = rng.uniform(0.3, 3) * rng.standard_normal((*shape, 1), dtype=np.float32)
    return np.clip(image + grain, 0, 255).astype(np.uint8)


def measure(rng: Generator, view: View, focal: float, sensor: str) -> np.ndarray:
    """The depth that this kind of sensor would report, registered to colour: float32 metres, 0 where missing."""
    if sensor == "simulator":
        return view.depth
    shape, pixel = (view.depth.shape[0], view.depth.shape[1]), view.depth.shape[1] / 320
    seen = view.depth > 0
    depth = np.where(seen, view.depth, np.float32(20))
    typical = float(np.median(depth[::8, ::8]))
    lost = ~seen | _dropouts(rng, view, depth, typical, sensor)
    baseline = rng.uniform(0.015, 0.075) * min(1, typical / 0.6) * (0.4 if sensor == "time of flight" else 1)
    lost |= _shadowed(focal * baseline / depth, from_left=rng.random() < 0.5)
    if sensor != "time of flight" and rng.random() < 0.6:  # block matching fattens whatever is in front
        depth = cv2.erode(depth, np.ones(np.rint(rng.integers(1, 4, 2) * pixel).clip(1).astype(int), np.uint8))
    if sensor == "stereo" and rng.random() < 0.5:  # and closes the narrow gaps between things
        gap = round(rng.uniform(3, 11) * pixel) | 1
        depth = cv2.morphologyEx(depth, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap)))
    depth = _misregister(rng, np.where(lost, np.float32(0), _roughen(rng, depth, typical, sensor)))
    if rng.random() < (0.7 if sensor == "structured light" else 0.3):  # the depth camera sees less than the colour one
        top, bottom, left, right = (rng.random(4) * (30, 10, 20, 34) * pixel).astype(int)
        depth[:top] = depth[shape[0] - bottom :] = depth[:, :left] = depth[:, shape[1] - right :] = 0
    return depth


def _dropouts(rng: Generator, view: View, depth: np.ndarray, typical: float, sensor: str) -> np.ndarray:
    shape = depth.shape[0], depth.shape[1]
    fine, coarse = _noise(rng, shape, rng.uniform(2, 5)), _noise(rng, shape, rng.uniform(8, 30))
    lost = view.facing + 0.05 * fine < rng.uniform(0, 0.15 if sensor == "stereo" else 0.28)
    edges = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.04 * depth
    lost |= edges & (fine + 0.5 * coarse > rng.uniform(-0.7, 2.5))
    # Black and shiny things lose patches, or everything.
    patchy = np.where(rng.random(256) < 0.09, rng.uniform(-1.5, 1.5, 256), rng.uniform(2.4, 5)).astype(np.float32)
    patchy[0] = rng.uniform(1.8, 6)
    lost |= coarse + 0.3 * fine > patchy[view.labels]
    lost |= depth * (1 + 0.08 * coarse) > max(1.6 * typical, rng.uniform(2, 9))
    if rng.random() < 0.65:
        lost |= depth * (1 + 0.02 * fine) < rng.uniform(0.07, 0.45)
    return lost


def _shadowed(disparity: np.ndarray, from_left: bool) -> np.ndarray:
    """Pixels that the projector, or the second camera, cannot see."""
    flip = slice(None, None, 1 if from_left else -1)
    seen_at = np.arange(disparity.shape[1], dtype=np.float32) + disparity[:, flip]
    return (seen_at < np.maximum.accumulate(seen_at, axis=1) - 0.5)[:, flip]


def _roughen(rng: Generator, depth: np.ndarray, typical: float, sensor: str) -> np.ndarray:
    shape, pixel = (depth.shape[0], depth.shape[1]), depth.shape[1] / 320
    # Cameras made for close work are finer there, so errors scale with the working distance.
    nearness, scale = 1 / depth, 1 / min(1.0, typical / 0.7)
    smoothed = cv2.GaussianBlur(nearness, (0, 0), rng.uniform(0.6, 3.2 if sensor == "stereo" else 1.1) * pixel)
    # Small steps are smeared; across large ones, only some sensors leave pixels hanging in the air.
    bridged = 0.012 if sensor == "structured light" else rng.uniform(0.01, 0.13 if sensor == "stereo" else 0.08)
    nearness = np.where(np.abs(smoothed - nearness) < bridged * nearness, smoothed, nearness)
    nearness += _noise(rng, shape, 110) * rng.uniform(0, 0.003) * scale
    if sensor == "time of flight":
        return (1 + _noise(rng, shape, 1.2) * rng.uniform(0.0005, 0.004)) / np.maximum(nearness, 0.02)
    if sensor == "stereo":
        ripples = _noise(rng, shape, rng.uniform(5, 14)) + 0.4 * _noise(rng, shape, 3)
        return 1 / np.maximum(nearness + ripples * (0.0007 * 9 ** rng.random() * scale), 0.02)
    step = rng.uniform(0.0015, 0.004) * scale
    return 1 / np.maximum(np.rint(nearness / step + _noise(rng, shape, 2) * rng.uniform(0.1, 0.5)) * step, 0.02)


def _misregister(rng: Generator, depth: np.ndarray) -> np.ndarray:
    """Ragged edges, and an offset from the colour image."""
    shape, pixel = (depth.shape[0], depth.shape[1]), depth.shape[1] / 320
    ragged, offset = rng.uniform(0.15, 0.8), rng.uniform(0.3, 1.7)
    y, x = (
        grid + pixel * (ragged * _noise(rng, shape, 2.5) + offset * (rng.normal() + 0.4 * _noise(rng, shape, 120)))
        for grid in np.indices(shape, dtype=np.float32)
    )
    return cv2.remap(depth, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
