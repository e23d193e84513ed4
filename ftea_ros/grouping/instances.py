"""Where each mask lies in the image and in space."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ftea_ros.frame import Frame
from ftea_ros.grouping.surface import surface_points
from ftea_ros.network.base import Window

Point = tuple[float, float, float]
_NOWHERE = (math.nan, math.nan, math.nan)
_GAP, _FEW = 0.006, 0.04  # metres, and a share of the points: so few beyond such a gap are strays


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
    left, top, area = window[1].start + x, window[0].start + y, int(np.count_nonzero(mask))
    box, measured = (left, top, left + width, top + height), np.count_nonzero(mask & (frame.depth[window] > 0))
    return Instance(id_, score, box, area, float(measured / area), *_extent(*surface_points(frame, mask, window)))


def _point(values: np.ndarray) -> Point:
    x, y, z = values.tolist()
    return x, y, z


def _extent(points: np.ndarray, spacing: float) -> tuple[Point, OrientedBox]:
    if not len(points):
        return _NOWHERE, OrientedBox(_NOWHERE, ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), _NOWHERE)
    centroid = points.mean(0)
    centred = (points - centroid).T
    axes = np.linalg.eigh(centred @ centred.T)[1][:, ::-1]
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    along, gap = np.sort(axes.T @ centred), max(_GAP, 1.5 * spacing)
    low, high = _first_unbroken(along, gap), _first_unbroken(along[:, ::-1], gap)
    size = high - low + np.minimum(high - low, spacing)  # each point stands for the surface half way to the next
    rotation = _point(axes[0]), _point(axes[1]), _point(axes[2])
    return _point(centroid), OrientedBox(_point(centroid + axes @ (low + high) / 2), rotation, _point(size))


def _first_unbroken(ranked: np.ndarray, gap: float) -> np.ndarray:
    """Of each sorted row: the first value, or the one after the last gap among the first few."""
    few = ranked[:, : 1 + int(_FEW * ranked.shape[1])]
    starts = ((np.abs(np.diff(few)) > gap) * np.arange(1, few.shape[1])).max(1, initial=0)
    return few[np.arange(len(few)), starts]
