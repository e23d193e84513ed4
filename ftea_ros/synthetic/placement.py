"""Objects are lowered onto a height map, so that they stand, touch, stack and lean, and never intersect."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.random import Generator

from ftea_ros.synthetic.meshes import Mesh, join, turn
from ftea_ros.synthetic.objects import Part
from ftea_ros.synthetic.raster import Camera, rasterise

_CELL = 0.004
_FAR = 30.0  # a camera this far above is as good as orthographic
_NOWHERE = 9.0


@dataclass(frozen=True)
class Space:
    """Where objects may go: a rectangle centred on the origin at z = 0."""

    half_size: tuple[float, float]
    headroom: float = 0.42


@dataclass(frozen=True)
class _Posed:
    rotation: np.ndarray
    centre: np.ndarray
    top: np.ndarray  # heights over the centre, in rows along -y and columns along +x
    bottom: np.ndarray


def _pose(mesh: Mesh, rotation: np.ndarray) -> _Posed:
    mesh = mesh.moved(rotation=rotation)
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    centre, (columns, rows) = (low + high) / 2, ((high - low)[:2] / _CELL + 2).astype(int)
    camera = Camera.looking_at(np.zeros(3), _FAR, (0, np.pi / 2, 0), _FAR / _CELL, (rows, columns))
    maps = []
    for side in (1, -1):
        nearness = rasterise(replace(mesh, vertices=(mesh.vertices - centre) * (1, 1, side)), camera).nearness
        maps.append(side * (_FAR - 1 / np.maximum(nearness, 1 / (_FAR + _NOWHERE))))
    return _Posed(rotation, centre, *maps)


@njit(cache=True)
def _slide(
    heights: np.ndarray, bottom: np.ndarray, start: np.ndarray, step: np.ndarray, steps: int
) -> tuple[int, int, float]:
    """Move until the object reaches the ground or the steps run out. Gives its corner cell and its centre's height."""
    rows, columns = bottom.shape
    grounded, row, column, level = -bottom.min() + 0.002, 0, 0, 0.0
    for index in range(steps):
        row = min(max(int(start[0] + index * step[0] - rows / 2), 0), heights.shape[0] - rows)
        column = min(max(int(start[1] + index * step[1] - columns / 2), 0), heights.shape[1] - columns)
        level = (heights[row : row + rows, column : column + columns] - bottom).max()
        if level < grounded:
            break
    return row, column, level


def _squared_up(rng: Generator, mesh: Mesh, yaw: float, upright: bool) -> np.ndarray:
    """A rotation that stands the object on its end, or leaves it as it rests, and turns it across or along `yaw`."""
    longest = int(np.ptp(mesh.vertices, axis=0).argmax())
    if upright and longest < 2:
        return turn(2, yaw + rng.integers(4) * np.pi / 2) @ turn(1 - longest, np.pi / 2)
    return turn(2, yaw + (longest + (rng.random() < 0.3)) * np.pi / 2)


def arrange(rng: Generator, things: list[list[Part]], space: Space, spread: float, azimuth: float) -> list[Part]:
    """Place the things around the origin, labelled from 1, for a camera at `azimuth`. Some may not fit."""
    heights = np.zeros((int(2 * space.half_size[1] / _CELL), int(2 * space.half_size[0] / _CELL)))
    middle = np.array(heights.shape) / 2
    # By chance alone one object seldom cuts another in two, and that is the hardest case, so some scenes arrange it.
    screening = rng.random() < (0.7 if len(things) < 7 else 0.3)
    habits = rng.dirichlet([0.3, 0.3, 1.2, 0.15, 2.0] if screening else [1.2, 1.0, 0.5, 0.4, 0.2])
    neatness, yaw = rng.random() ** 2, rng.uniform(0, 2 * np.pi) * (rng.random() < 0.6)
    placed: list[Part] = []
    spots: list[np.ndarray] = []
    for parts in things:
        mesh = join([part.mesh for part in parts])
        habit = rng.choice(["apart", "beside", "on top", "leaning", "in front"], p=habits) if spots else "apart"
        yaw = yaw + rng.normal(0, 0.04) if rng.random() < neatness else rng.uniform(0, 2 * np.pi)
        rotations, heading, steps = [turn(2, yaw)], rng.uniform(0, 2 * np.pi), 70
        if screening and rng.random() < 0.8:
            upright = habit in ("on top", "in front") and rng.random() < 0.6
            rotations = [_squared_up(rng, mesh, azimuth + rng.normal(0, rng.choice([0.1, 0.5])), upright)]
        if habit == "in front":
            heading = np.pi / 2 - azimuth + rng.normal(0, 0.2)
        step = 1.5 * np.array([np.sin(heading), np.cos(heading)])
        if habit == "apart":
            start = middle + rng.normal(0, spread * (0.5 if spots else 0.3), 2) / _CELL
        elif habit in ("beside", "in front"):
            start = spots[rng.integers(len(spots))] + step * rng.uniform(0, 18)
        else:
            start = spots[rng.integers(len(spots))] + rng.normal(0, 0.015 if habit == "on top" else 0.06, 2) / _CELL
            steps = 1
        if habit == "leaning":  # the lowest of a few tilts is close to where it would come to rest
            rotations += [
                turn(2, rng.uniform(0, 7)) @ turn(int(rng.integers(2)), rng.uniform(0.15, 0.9)) for _ in range(3)
            ]
        poses = [_pose(mesh, rotation) for rotation in rotations]
        options = [
            (_slide(heights, pose.bottom, start, step, steps), pose)
            for pose in poses
            if np.less_equal(pose.top.shape, heights.shape).all()
        ]
        if not options:
            continue
        (row, column, level), pose = min(options, key=lambda option: option[0][2])
        if level + pose.top.max() > space.headroom or pose.top.max() < 0:
            continue
        under = heights[row : row + pose.top.shape[0], column : column + pose.top.shape[1]]
        np.maximum(under, level + pose.top, out=under)
        spots.append(np.array([row, column]) + np.array(pose.top.shape) / 2)
        down, across = (spots[-1] - middle) * _CELL
        offset = np.array([across, -down, level]) - pose.centre
        placed += [Part(part.mesh.moved(offset, pose.rotation), part.material, len(spots)) for part in parts]
    return placed
