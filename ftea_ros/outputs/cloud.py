"""The objects as labelled points."""

from __future__ import annotations

import numpy as np

from ftea_ros.frame import Frame
from ftea_ros.outputs.overlay import id_colour

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<u4"), ("label", "<u4")])
_WIDTH = 320  # larger frames are thinned to about this, so that a viewer keeps up with the camera


def labelled_points(frame: Frame, labels: np.ndarray) -> np.ndarray:
    """The object pixels that have depth, as POINT records in the camera's frame. `rgb` is the id's colour, 0xRRGGBB."""
    step = max(1, round(frame.shape[1] / _WIDTH))
    labels, depth = labels[::step, ::step], frame.depth[::step, ::step]
    rows, columns = np.nonzero((labels > 0) & (depth > 0))
    points = np.empty(len(rows), POINT)
    points["x"], points["y"], points["z"] = frame.intrinsics.unproject(
        columns * step, rows * step, depth[rows, columns]
    )
    points["label"] = labels[rows, columns]
    for id_ in np.flatnonzero(np.bincount(points["label"])).tolist():
        points["rgb"][points["label"] == id_] = int.from_bytes(bytes(id_colour(id_)), "big")
    return points
