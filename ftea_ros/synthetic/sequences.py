"""Scenes that change from frame to frame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ftea_ros.frame import Frame
from ftea_ros.synthetic.meshes import join
from ftea_ros.synthetic.scenes import Scene, photograph


def sliding(rng: Generator, scene: Scene, frames: int, speed: float) -> Iterator[tuple[Frame, np.ndarray]]:
    """The objects pass the camera together, as on a belt, by `speed` times their median width a frame."""
    heading = scene.camera.rotation[:, 0] * (1, 1, 0)
    labels = {part.label for part in scene.parts} - {0}
    widths = [
        np.ptp(join([part.mesh for part in scene.parts if part.label == label]).vertices @ heading) for label in labels
    ]
    step, sensor = speed * np.median(widths or [0]) * heading / (heading @ heading), rng.integers(2**32)
    for index in range(frames):
        offset = (index - (frames - 1) / 2) * step
        parts = [replace(part, mesh=part.mesh.moved(offset)) if part.label else part for part in scene.parts]
        # One draw of the sensor's faults, so that exposure and registration stay as one camera's would.
        yield photograph(np.random.default_rng(sensor), replace(scene, parts=parts))
