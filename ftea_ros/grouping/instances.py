"""Where each mask lies in the image and in space."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ftea_ros.frame import Frame
from ftea_ros.network.base import Window

Point = tuple[float, float, float]
_NOWHERE = (math.nan, math.nan, math.nan)
_SIDE = 48  # an object's window is sampled about this many times a side
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class OrientedBox:
    """Around the visible surface, in metres. The size is along the rotation's columns, longest spread first."""

    center: Point
    rotation: tuple[Point, Point, Point]  # the rows of a 3 x 3 matrix, from the box's frame to the result's
    size: Point


@dataclass(frozen=True)
class Instance:
    """One object. 3D values are in the camera's optical frame, or the frame of `Frame.pose`; NaN if it has no depth."""

    id: int  # its value in the label image
    score: float  # 0 to 1
    box: tuple[int, int, int, int]  # left, top, right, bottom; it covers labels[top:bottom, left:right]
    area: int  # pixels
    valid_depth: float  # the share of its pixels that have depth
    centroid: Point  # of the visible surface, in metres
    oriented_box: OrientedBox


def describe(frame: Frame, mask: np.ndarray, window: Window, id_: int, score: float) -> Instance:
    """`mask` is the object's, cut to the `window` of the frame, and not empty."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    left, top, depth = window[1].start, window[0].start, frame.depth[window]
    measured, area = mask & (depth > 0), np.count_nonzero(mask)
    points = _surface(frame, measured, depth, left, top)
    if frame.pose is not None:
        points = points @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    box = left + x, top + y, left + x + width, top + y + height
    return Instance(id_, score, box, int(area), float(np.count_nonzero(measured) / area), *_extent(points))


def _surface(frame: Frame, measured: np.ndarray, depth: np.ndarray, left: int, top: int) -> np.ndarray:
    """N x 3 points, without the depth that spills over the mask's edge from what lies behind or in front."""
    step = max(1, min(measured.shape) // _SIDE)
    measured, depth = np.ascontiguousarray(measured[::step, ::step]), depth[::step, ::step]
    rows, columns = np.nonzero(measured)
    z = depth[rows, columns]
    if not len(z):
        return np.empty((0, 3))
    core = np.sort(depth[cv2.erode(measured.view(np.uint8), _AROUND, iterations=2, borderValue=(0,)).view(bool)])
    core = core if len(core) > len(z) / 5 else np.sort(z)
    near, far = core[len(core) // 20], core[-1 - len(core) // 20]
    slack = 0.01 + 0.3 * (far - near)
    kept = (z >= near - slack) & (z <= far + slack)
    return frame.intrinsics.unproject(columns[kept] * step + left, rows[kept] * step + top, z[kept]).T


def _point(values: np.ndarray) -> Point:
    x, y, z = values.tolist()
    return x, y, z


def _extent(points: np.ndarray) -> tuple[Point, OrientedBox]:
    if not len(points):
        return _NOWHERE, OrientedBox(_NOWHERE, ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), _NOWHERE)
    centroid = points.mean(0)
    centred = (points - centroid).T
    axes = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    along = axes.T @ centred
    low, high = along.min(1), along.max(1)
    rotation = _point(axes[0]), _point(axes[1]), _point(axes[2])
    return _point(centroid), OrientedBox(_point(centroid + axes @ (low + high) / 2), rotation, _point(high - low))
