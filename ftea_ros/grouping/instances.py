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
_EDGE = 0.007  # of the image's width: about how far depth and colour disagree on where an outline is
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
    box = left + x, top + y, left + x + width, top + y + height
    return Instance(id_, score, box, int(area), float(np.count_nonzero(measured) / area), *_extent(points))


def _surface(frame: Frame, measured: np.ndarray, depth: np.ndarray, left: int, top: int) -> np.ndarray:
    """N x 3 points, about evenly spread over the mask."""
    step = max(1, min(measured.shape) // _SIDE)
    depth = np.ascontiguousarray(depth[::step, ::step])
    edge = max(1, round(_EDGE * frame.shape[1] / step))
    rows, columns = np.nonzero(on_surface(np.ascontiguousarray(measured[::step, ::step]), depth, edge))
    return frame.locate(columns * step + left, rows * step + top, depth[rows, columns]).T


def on_surface(measured: np.ndarray, depth: np.ndarray, edge: int | None = None) -> np.ndarray:
    """Those of an object's `measured` pixels whose depth has not spilled over from what lies behind or in front.

    That happens within `edge` pixels of its outline, so those must agree with the pixels just inside them.
    """
    edge = edge or max(1, round(_EDGE * depth.shape[1]))
    core = cv2.erode(measured.view(np.uint8), _AROUND, iterations=edge, borderValue=(0,)).view(bool)
    everything = depth[measured]
    if not len(everything):
        return measured
    thick = np.count_nonzero(core) > len(everything) / 5
    ranked = np.sort(depth[core] if thick else everything)
    spare = len(ranked) // (100 if thick else 20)
    near, far = ranked[spare], ranked[-1 - spare]
    slack = 0.015 + 0.3 * (far - near)
    kept = measured & (depth >= near - slack) & (depth <= far + slack)
    if thick:
        inner, reach = np.where(core & kept, depth, np.float32(0)), np.ones((2 * edge + 3,) * 2, np.uint8)
        farthest = cv2.dilate(inner, reach)
        kept &= (farthest == 0) | (depth < farthest + 0.03)
    return kept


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
