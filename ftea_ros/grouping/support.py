"""The surface that the objects rest on."""

from __future__ import annotations

import cv2
import numpy as np
import torch

from ftea_ros.frame import Frame
from ftea_ros.network.base import Inputs
from ftea_ros.network.depth_cues import dominant_plane

Plane = tuple[float, float, float, float]
_SHAPE, _LEAST_PIXELS = (240, 320), 600
_RESTING = 0.05  # metres; the objects' lowest points lie this close to a plane that they rest on


@torch.inference_mode()
def support_plane(frame: Frame, labels: np.ndarray) -> Plane | None:
    """(a, b, c, d) such that a x + b y + c z + d is a point's height above it, in metres. None if none is seen."""
    inputs = Inputs.of(frame, _SHAPE)
    depth = inputs.depth[0].numpy()
    objects = cv2.resize(labels, _SHAPE[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    background = (depth > 0) & (cv2.dilate(objects.view(np.uint8), np.ones((5, 5), np.uint8)) == 0)
    # What shows just below the objects is what they stand on, even where a wall or the floor fills more of the view.
    below = background & (cv2.dilate(objects.view(np.uint8), np.ones((30, 25), np.uint8), anchor=(12, 29)) > 0)
    chosen = below if np.count_nonzero(below) >= _LEAST_PIXELS else background
    if np.count_nonzero(chosen) < _LEAST_PIXELS:
        return None
    x, y = inputs.rays()
    nearness = np.divide(1, depth, out=np.zeros_like(depth), where=chosen)
    fit = dominant_plane(torch.from_numpy(nearness)[None], x, y)[0].numpy()
    length = max(float(np.linalg.norm(fit)), 1e-9)
    heights = (1 - depth * (fit[0] * x[0].numpy() + fit[1] * y[0].numpy() + fit[2]))[objects & (depth > 0)] / length
    if length < 1e-3 or (heights.size and abs(np.quantile(heights, 0.03)) > _RESTING):  # a wall, or another shelf
        return None
    plane = np.append(-fit, 1) / length
    a, b, c, d = (plane if frame.pose is None else plane @ np.linalg.inv(frame.pose)).tolist()
    return a, b, c, d
