"""The standard scores of unseen-object segmentation, in percent."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

HEADLINE = ("overlap_f", "boundary_f", "f75")


def score(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Overlap and Boundary precision, recall and F, and F@.75, of two H x W images of ids with 0 as background."""
    predicted, truth = _numbered(predicted), _numbered(truth)
    found, wanted = int(predicted.max()), int(truth.max())
    slots = (predicted * (wanted + 1) + truth).ravel()
    joint = np.bincount(slots, minlength=(found + 1) * (wanted + 1)).reshape(found + 1, wanted + 1)
    shared, found_areas, wanted_areas = joint[1:, 1:], joint.sum(1)[1:], joint.sum(0)[1:]
    pair_f = 2 * shared / (found_areas[:, None] + wanted_areas)
    pairs = linear_sum_assignment(pair_f, maximize=True)
    hits = shared[pairs].sum()

    radius = math.ceil(0.003 * math.hypot(*truth.shape))
    ours, theirs = _Outlines(predicted, radius), _Outlines(truth, radius)
    near_truth = sum(theirs.count_near(j, ours.points[i]) for i, j in zip(*pairs, strict=True))
    near_ours = sum(ours.count_near(i, theirs.points[j]) for i, j in zip(*pairs, strict=True))
    return {
        **_precision_recall("overlap", _share(hits, found_areas.sum()), _share(hits, wanted_areas.sum())),
        **_precision_recall("boundary", _share(near_truth, ours.length), _share(near_ours, theirs.length)),
        "f75": _share((pair_f[pairs] > 0.75).sum(), wanted) if wanted or not found else 0.0,
    }


def average(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean over frames, which is how the papers report."""
    return {name: float(np.mean([frame[name] for frame in scores])) for name in scores[0]} if scores else {}


def _numbered(labels: np.ndarray) -> np.ndarray:
    """Objects renumbered from 1, without gaps."""
    present = np.bincount(labels.ravel()) > 0
    present[0] = False
    return np.cumsum(present, dtype=np.int32).take(labels)


def _share(part: float | np.integer, whole: float | np.integer) -> float:
    return float(100 * part / whole) if whole else 100.0


def _precision_recall(name: str, precision: float, recall: float) -> dict[str, float]:
    f = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_f": f}


class _Outlines:
    """Each object's boundary: the pixels that differ from their right, lower or lower-right neighbour."""

    def __init__(self, labels: np.ndarray, radius: int) -> None:
        y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
        self._disc, self._radius = (x * x + y * y <= radius**2).astype(np.uint8), radius
        padded = np.pad(labels, ((0, 1), (0, 1)), mode="edge")  # the image's edge is no boundary
        self.points = []
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            top, left = max(rows.start - 1, 0), max(columns.start - 1, 0)
            mask = padded[top : rows.stop + 1, left : columns.stop + 1] == label
            here = mask[:-1, :-1]
            self.points.append(
                np.argwhere((here ^ mask[1:, :-1]) | (here ^ mask[:-1, 1:]) | (here ^ mask[1:, 1:])) + (top, left)
            )
        self.length = sum(map(len, self.points))

    def count_near(self, index: int, others: np.ndarray) -> int:
        """How many of these points lie within the radius of one object's boundary."""
        own = self.points[index]
        if not len(own):
            return 0
        origin = own.min(0) - self._radius
        window = np.zeros(own.max(0) - origin + self._radius + 1, np.uint8)
        window[tuple((own - origin).T)] = 1
        others = others - origin
        inside = others[((others >= 0) & (others < window.shape)).all(1)]
        return int(cv2.dilate(window, self._disc)[tuple(inside.T)].sum())
