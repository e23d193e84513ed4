"""Scenes that change from frame to frame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ftea_ros.frame import Frame
from ftea_ros.synthetic.meshes import join, turn
from ftea_ros.synthetic.objects import Part, assortment
from ftea_ros.synthetic.placement import Space, arrange
from ftea_ros.synthetic.raster import Camera
from ftea_ros.synthetic.robots import fingers
from ftea_ros.synthetic.scenes import Scene, compose, photograph
from ftea_ros.synthetic.shifts import SHIFTS

FINGERS = 255
_SWAY, _SWAY_FRAMES = 0.25, 40  # radians to each side, and back in so many frames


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


def drift_sequence(
    seed: int, shift: str, abrupt: bool = False, frames: int = 401,
    size: tuple[int, int] = (640, 480), layout: str | None = None, objects: int | None = None,
) -> Iterator[tuple[Frame, np.ndarray]]:  # fmt: skip
    """A camera that sways about the scene while a shift grows until the middle, and fades again.

    An abrupt one is at full strength for the middle half. The views repeat, so only the shift sets the middle apart.
    """
    rng = np.random.default_rng([seed, *shift.encode()])
    scene = compose(rng, size, layout or "table", 8 if objects is None else objects, close_ups=False)
    sensor, views = rng.integers(2**32), {}
    for index in range(frames):
        if (phase := index % _SWAY_FRAMES) not in views:
            around = turn(2, _SWAY * np.sin(2 * np.pi * phase / _SWAY_FRAMES))
            camera = replace(
                scene.camera, rotation=around @ scene.camera.rotation, position=around @ scene.camera.position
            )
            views[phase] = photograph(np.random.default_rng(sensor), replace(scene, camera=camera))
        (frame, labels), ramp = views[phase], 1 - abs(2 * index / max(1, frames - 1) - 1)
        yield SHIFTS[shift](rng, frame, float(ramp >= 0.5) if abrupt else ramp), labels


def pick(seed: int, frames: int = 61, size: tuple[int, int] = (640, 480)) -> Iterator[tuple[Frame, np.ndarray]]:
    """A wrist camera closes from 0.8 m to 0.1 m on the top of object 1, and retreats. Depth fails within 0.2 m.

    Each frame has its pose, and its `ignore` is left empty: the fingers are labelled `FINGERS`.
    """
    rng = np.random.default_rng(seed)
    scene = replace(compose(rng, size, "table", 0, close_ups=False), sensor="structured light")
    things = arrange(rng, assortment(rng, 1), Space((0.2, 0.2)), 0, 0)
    top = np.concatenate([part.mesh.vertices for part in things])
    target = np.append((top.min(0) + top.max(0))[:2] / 2, top[:, 2].max())
    for label, x in ((2, -0.25), (3, 0.25)):
        beside = arrange(rng, assortment(rng, 1, 0.6), Space((0.2, 0.2)), 0, 0)
        things += [Part(part.mesh.moved((x, 0.05, 0)), part.material, label) for part in beside]
    sensor, hand = rng.integers(2**32, size=2)
    for index in range(frames):
        far = abs(2 * index / (frames - 1) - 1)
        camera = Camera.looking_at(target, 0.1 * 8**far, (0.3 * far, 1.45 - 0.5 * far, 0), 0.9 * size[0], size[::-1])
        own = [replace(part, label=FINGERS) for part in fingers(np.random.default_rng(hand), camera, reach=0.08)]
        shot = replace(scene, parts=scene.parts + things + own, camera=camera)
        frame, labels = photograph(np.random.default_rng(sensor), shot)
        yield replace(frame, depth=frame.depth * (frame.depth > 0.2), pose=camera.pose), labels
