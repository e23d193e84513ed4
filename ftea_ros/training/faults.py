"""Training as adaptation will meet a bad camera: several frames share one fault, and their own BatchNorm statistics.

A network that only ever met its source statistics loses as much as it gains when they are replaced. Haze, colour
casts, glare, compression and stepped depth are left out on purpose, so that adaptation can be tested on them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.frame import PLAUSIBLE_DEPTH, Frame
from ftea_ros.network.base import Network
from ftea_ros.synthetic.materials import smooth_noise

# Each takes the camera's generator, which is the same for all frames of a group, and the frame's own.
Fault = Callable[[Generator, Generator, Frame], Frame]


def _between(camera: Generator, low: float, high: float) -> float:
    return low * (high / low) ** camera.random()


def _speckle(rng: Generator, frame: Frame, grain: float) -> np.ndarray:
    return smooth_noise(rng, frame.shape, (frame.shape[0] / grain, frame.shape[1] / grain))


def _grainy(rng: Generator, frame: Frame, rgb: np.ndarray, level: float) -> Frame:
    noisy = rgb + np.float32(level) * rng.standard_normal(rgb.shape, dtype=np.float32)
    return replace(frame, rgb=noisy.clip(0, 255).astype(np.uint8))


def _dark(camera: Generator, rng: Generator, frame: Frame) -> Frame:
    gain, gamma = _between(camera, 0.025, 0.4), max(1, camera.uniform(0, 2))
    curve = (255 * gain ** (1 / gamma) * np.linspace(0, 1, 256) ** gamma).astype(np.float32)
    return _grainy(rng, frame, cv2.LUT(frame.rgb, curve), _between(camera, 0.3, 6))


def _noisy_colour(camera: Generator, rng: Generator, frame: Frame) -> Frame:
    return _grainy(rng, frame, frame.rgb, _between(camera, 6, 50))


def _blurred(camera: Generator, rng: Generator, frame: Frame) -> Frame:
    reach = _between(camera, 1, 6)
    if camera.random() < 0.7:
        return replace(frame, rgb=cv2.GaussianBlur(frame.rgb, (0, 0), reach))
    streak = int(3 * reach) | 1
    return replace(frame, rgb=cv2.blur(frame.rgb, (streak, 1) if camera.random() < 0.7 else (1, streak)))


def _rough(camera: Generator, rng: Generator, frame: Frame, grains: tuple[float, float]) -> Frame:
    error = _between(camera, 0.004, 0.05) * _speckle(rng, frame, max(1, _between(camera, *grains)))
    depth = frame.depth * np.exp(error)
    return replace(frame, depth=depth * ((depth > PLAUSIBLE_DEPTH[0]) & (depth < PLAUSIBLE_DEPTH[1])))


def _holed(camera: Generator, rng: Generator, frame: Frame) -> Frame:
    kept = _speckle(rng, frame, max(1, _between(camera, 0.3, 12))) > camera.uniform(-0.6, 1.5)
    return replace(frame, depth=frame.depth * kept)


_SHARES: dict[Fault, float] = {
    _dark: 0.2,
    _noisy_colour: 0.06,
    _blurred: 0.2,
    partial(_rough, grains=(0.4, 3)): 0.2,
    partial(_rough, grains=(4, 40)): 0.17,
    _holed: 0.17,
}


def spoil(camera: Generator, rng: Generator, frame: Frame) -> Frame:
    """The frame as a camera with no fault, one or two would give it."""
    faults = list(_SHARES)
    for index in camera.choice(len(faults), camera.choice(3, p=[0.15, 0.73, 0.12]), False, list(_SHARES.values())):
        frame = faults[index](camera, rng, frame)
    return frame


@contextmanager
def own_statistics(network: Network, count: int) -> Iterator[None]:
    """The streams normalise a batch's last `count` frames apart, and keep them out of the source statistics."""

    def forward(layer: nn.BatchNorm2d, features: Tensor) -> Tensor:
        sound, spoiled = features.split([len(features) - count, count])
        apart = functional.batch_norm(spoiled, None, None, layer.weight, layer.bias, True, eps=layer.eps)
        return torch.cat([nn.BatchNorm2d.forward(layer, sound), apart])

    streams = network.backbones() if count else ()
    layers = [layer for stream in streams for layer in stream.modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in layers:
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]
