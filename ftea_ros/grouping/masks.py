"""From the working image's labels to the frame's masks."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ftea_ros.grouping.pixels import Pixels
from ftea_ros.network.base import Window

_AROUND = np.ones((3, 3), np.uint8)
_OUTLINES = cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE  # counting them is much quicker than labelling pieces
_DOUBTFUL, _DOUBTFUL_AREA, _CHIP = 0.7, 4, 2.5


class Masks(NamedTuple):
    labels: np.ndarray  # H x W, 0 = background. The numbers may have gaps.
    windows: dict[int, Window]  # for each object's label, a part of the image that holds all of it
    scores: list[float]  # by label

    def drop_smaller_than(self, share: float) -> None:
        """Remove the masks that cover no more than this share of the image, and specks that would stretch a box.

        A small, doubtful mask on a much larger one goes too: most are chips off it, gone in the next frame.
        """
        least = share * self.labels.size
        for label, window in list(self.windows.items()):
            mask = self.labels[window] == label
            area = np.count_nonzero(mask)
            if area > least > 0 and len(cv2.findContours(mask.view(np.uint8), *_OUTLINES)[0]) > 1:
                _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
                for speck in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] < least / 3):
                    self.labels[window][pieces == speck] = 0
                    area -= stats[speck, cv2.CC_STAT_AREA]
            doubtful = area <= _DOUBTFUL_AREA * least and self.scores[label] < _DOUBTFUL
            if area <= least or (doubtful and self._largest_neighbour(mask, window) > _CHIP * area):
                self.labels[self.windows.pop(label)][mask] = 0

    def _largest_neighbour(self, mask: np.ndarray, window: Window) -> int:
        rim = cv2.dilate(mask.view(np.uint8), _AROUND, iterations=2).view(bool) & ~mask
        near = self.windows.keys() & set(self.labels[window][rim].tolist())
        return max((int(np.count_nonzero(self.labels[self.windows[each]] == each)) for each in near), default=0)


def find_masks(pixels: Pixels, shape: tuple[int, int], min_area: float) -> Masks:
    """The objects at the frame's `shape`, without those under this share of it."""
    labels, margins, confidence = (part.cpu().numpy() for part in pixels)
    masks = Masks(*enlarge(labels, margins, shape), confidence.tolist())
    masks.drop_smaller_than(min_area)
    return masks


def enlarge(labels: np.ndarray, margins: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, dict[int, Window]]:
    """Labels at the frame's `shape`, and a window around each.

    A boundary goes where the margin, negative outside the mask, crosses zero: between pixels, so it has no stairs.
    """
    windows = {label: window for label, window in enumerate(ndimage.find_objects(labels), 1) if window}
    if labels.shape == shape:
        return labels.copy(), windows
    large, scale = np.zeros(shape, np.uint8), np.divide(shape, labels.shape)
    for label, (rows, columns) in windows.items():
        start = np.maximum((rows.start - 1, columns.start - 1), 0)
        stop = np.minimum((rows.stop + 1, columns.stop + 1), labels.shape)
        inner = slice(start[0], stop[0]), slice(start[1], stop[1])
        signed = np.where(labels[inner] == label, margins[inner] + 1e-6, -margins[inner])
        (top, left), (bottom, right) = np.rint([start * scale, stop * scale]).astype(int).tolist()
        windows[label] = slice(top, bottom), slice(left, right)
        if bottom > top and right > left:
            large[windows[label]][cv2.resize(signed, (right - left, bottom - top)) > 0] = label
    return large, windows
