"""Where a tracked object lies in the fixed frame, and so where a moved camera should see it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from ftea_ros.frame import Frame

_POINTS, _LEAST_DEPTH = 96, 0.2


class Landmark(NamedTuple):
    points: np.ndarray  # 3 x N on its surface
    area: float  # that it showed, in square metres
    whole: bool  # whether the image's edge left it uncut, and most of it had depth


class View:
    """A frame that has a pose, on the grid of its small `labels`."""

    def __init__(self, frame: Frame, labels: np.ndarray) -> None:
        assert frame.pose is not None
        (height, width), self._labels, self._pose = labels.shape, labels, frame.pose
        self._depth = cv2.resize(frame.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        self._camera = frame.intrinsics.scaled(width / frame.shape[1], height / frame.shape[0])
        self._areas = np.bincount(labels.ravel(), minlength=256)

    def landmark(self, label: int) -> Landmark | None:
        rows, columns = np.nonzero((self._labels == label) & (self._depth > 0))
        if len(rows) <= _LEAST_DEPTH * self._areas[label]:
            return None
        height, width = self._labels.shape
        whole = 0 < rows.min() <= rows.max() < height - 1 and 0 < columns.min() <= columns.max() < width - 1
        some = np.linspace(0, len(rows) - 1, _POINTS).astype(int)
        depth = self._depth[rows[some], columns[some]]
        points = self._pose[:3, :3] @ self._camera.unproject(columns[some], rows[some], depth) + self._pose[:3, 3:]
        return Landmark(
            points,
            self._areas[label] * self._pixel_area(np.median(depth)),
            bool(whole and len(rows) > self._areas[label] / 2),
        )

    def place(self, landmark: Landmark) -> np.ndarray:
        """Its middle's x and y on the grid, and the log of its scale there."""
        x, y, z = self._project(np.median(landmark.points, axis=1, keepdims=True))[:, 0]
        return np.array([x, y, -np.log(z)])

    def overlap(self, landmark: Landmark, labels: list[int]) -> np.ndarray | None:
        """For each mask, from 0 to 1, how well it covers the landmark. None if that is out of view."""
        x, y, z = self._project(landmark.points)
        (height, width), columns, rows = self._labels.shape, np.rint(x).astype(int), np.rint(y).astype(int)
        seen = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        if np.count_nonzero(seen) < 3:
            return None
        rows, columns, z = rows[seen], columns[seen], z[seen]
        measured = self._depth[rows, columns]
        agrees = (measured == 0) | (np.abs(measured - z) < 0.05 + 0.05 * z)  # else something else is there now
        hits = np.bincount(self._labels[rows, columns][agrees], minlength=256)[labels] / len(z)
        expected = landmark.area / self._pixel_area(np.median(z)) * seen.mean()
        return hits * np.sqrt(np.minimum(1, expected / np.maximum(self._areas[labels], 1)))

    def _project(self, points: np.ndarray) -> np.ndarray:
        """Column, row and depth. What lies behind the camera lands far outside the image."""
        local = self._pose[:3, :3].T @ (points - self._pose[:3, 3:])
        z = np.maximum(local[2], 1e-3)
        columns, rows, _ = self._camera.matrix @ np.vstack([local[:2] / z, np.ones_like(z)])
        return np.stack([np.where(local[2] > 1e-3, columns, -1e4), rows, z])

    def _pixel_area(self, depth: float) -> float:
        return float(depth**2 / (self._camera.fx * self._camera.fy))
