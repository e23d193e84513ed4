"""A frame's pixels as points, in the camera's frame or that of `Frame.pose`."""

from __future__ import annotations

import numpy as np

from ftea_ros.frame import Frame
from ftea_ros.grouping.surface import on_surface
from ftea_ros.outputs.overlay import id_colour

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<u4"), ("label", "<u4")])  # rgb is 0xRRGGBB
_WIDTH = 320  # larger frames are thinned to about this, so that a viewer keeps up with the camera


def labelled_points(frame: Frame, labels: np.ndarray) -> np.ndarray:
    """The object pixels that have depth, as POINT records in their ids' colours."""
    step = max(1, round(frame.shape[1] / _WIDTH))
    rows, columns = np.nonzero((labels[::step, ::step] > 0) & (frame.depth[::step, ::step] > 0))
    points = _points(frame, labels, rows * step, columns * step)
    for id_ in np.flatnonzero(np.bincount(points["label"])).tolist():
        points["rgb"][points["label"] == id_] = int.from_bytes(bytes(id_colour(id_)), "big")
    return points


def object_and_rest(frame: Frame, labels: np.ndarray, id_: int) -> tuple[np.ndarray, np.ndarray]:
    """Every pixel with depth, as POINT records in the camera's colours: one object's, and all the others.

    Depth that spills over the object's edge from what lies behind or in front of it counts with the others.
    """
    measured = frame.depth > 0
    chosen = on_surface(labels == id_, frame.depth)
    rows, columns = np.nonzero(measured)
    points, inside = _points(frame, labels, rows, columns), chosen[rows, columns]
    points["rgb"] = frame.rgb[rows, columns] @ np.array([65536, 256, 1], np.uint32)
    return points[inside], points[~inside]


def _points(frame: Frame, labels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    points = np.empty(len(rows), POINT)
    points["x"], points["y"], points["z"] = frame.locate(columns, rows, frame.depth[rows, columns])
    points["label"] = labels[rows, columns]
    return points
