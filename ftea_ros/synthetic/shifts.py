"""Ways for a camera to change, at a strength from 0 to 1. Training meets the kinds in `TRAINED`, and no other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ftea_ros.frame import Frame
from ftea_ros.synthetic.materials import smooth_noise

Shift = Callable[[Generator, Frame, float], Frame]


def _recoloured(frame: Frame, rgb: np.ndarray) -> Frame:
    return replace(frame, rgb=rgb.clip(0, 255).astype(np.uint8))


def darkness(rng: Generator, frame: Frame, strength: float) -> Frame:
    grain = rng.standard_normal(frame.rgb.shape, dtype=np.float32)
    return _recoloured(frame, frame.rgb * np.float32(0.08**strength) + 3 * strength * grain)


def colour_cast(rng: Generator, frame: Frame, strength: float) -> Frame:
    return _recoloured(frame, frame.rgb * np.array([1.6, 0.6, 0.2], np.float32) ** strength)


def haze(rng: Generator, frame: Frame, strength: float) -> Frame:
    return _recoloured(frame, 215 + (frame.rgb - np.float32(215)) * 0.12**strength)


def blur(rng: Generator, frame: Frame, strength: float) -> Frame:
    return _recoloured(frame, cv2.GaussianBlur(frame.rgb, (0, 0), 0.01 + strength * frame.shape[1] / 110))


def noisy_depth(rng: Generator, frame: Frame, strength: float) -> Frame:
    return replace(
        frame, depth=frame.depth * (1 + 0.015 * strength * rng.standard_normal(frame.shape, dtype=np.float32))
    )


def wavy_depth(rng: Generator, frame: Frame, strength: float) -> Frame:
    return replace(frame, depth=frame.depth * (1 + 0.015 * strength * smooth_noise(rng, frame.shape, (15, 20))))


def sparse_depth(rng: Generator, frame: Frame, strength: float) -> Frame:
    return replace(frame, depth=frame.depth * (rng.random(frame.shape, dtype=np.float32) >= 1 - 0.4**strength))


def glare(rng: Generator, frame: Frame, strength: float) -> Frame:
    return _recoloured(frame, frame.rgb * np.float32(3**strength))


def compression(rng: Generator, frame: Frame, strength: float) -> Frame:
    _, packed = cv2.imencode(".jpg", frame.rgb, (cv2.IMWRITE_JPEG_QUALITY, round(95 * 0.04**strength)))
    return replace(frame, rgb=np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR)))


def stepped_depth(rng: Generator, frame: Frame, strength: float) -> Frame:
    step = 0.001 + 0.029 * strength
    return replace(frame, depth=np.rint(frame.depth / step) * step)


TRAINED = darkness, blur, noisy_depth, wavy_depth, sparse_depth
SHIFTS: dict[str, Shift] = {
    shift.__name__: shift for shift in (*TRAINED, colour_cast, haze, glare, compression, stepped_depth)
}
