"""UCN's zoom-in: a second network looks at each mask closely, sharpens it, and splits it if it is several objects."""

from __future__ import annotations

import cv2
import numpy as np
from scipy import ndimage

from ftea_ros.frame import Frame
from ftea_ros.grouping.masks import Masks, find_masks
from ftea_ros.grouping.stage import Stage
from ftea_ros.network.base import Inputs, Window

PADDING = 0.25  # of a mask's box, on each side
_INSIDE = 0.5  # a cluster stays if this share of it lies in the first mask
_SURE = 0.9  # a gated network splits a mask only into pieces that all score more
_AGREE, _BAND = 0.85, 0.015  # shares of the first mask, and of the crop's side


def zoom_in(stage: Stage, frame: Frame, first: Masks) -> Masks:
    if not first.windows:
        return first
    network, side = stage.network, stage.network.crop_side
    windows = {
        label: _padded(first.labels[window] == label, window, frame.shape) for label, window in first.windows.items()
    }
    crops = [Inputs.of(frame, (side, side), window, network.mends) for window in windows.values()]
    pieces = []
    for (label, window), pixels in zip(windows.items(), stage(*crops), strict=True):
        own, depth = first.labels[window] == label, frame.depth[window]
        close = find_masks(pixels, own.shape[:2], network.clustering.min_area)
        areas = np.bincount(close.labels.ravel())
        inside = (areas > 0) & (np.bincount(close.labels[own], minlength=len(areas)) >= _INSIDE * areas)
        gated, score = network.gated, first.scores[label]
        inside[0] &= not gated  # with no gate, "background" is only the largest cluster, which may well be the object
        found = [(close.labels == cluster, close.scores[cluster]) for cluster in np.flatnonzero(inside)]
        if gated and not (len(found) > 1 and min(each for _, each in found) > max(score, _SURE)):
            found = [(_sharpened(own, inside[close.labels]), score)]
        for mask, own_score in found:
            measured = depth[mask & (depth > 0)]
            pieces.append((float(measured.mean()) if measured.size else 0.0, window, mask, own_score))
    return _paste(sorted(pieces, key=lambda piece: -piece[0]), frame.shape)


def _sharpened(first: np.ndarray, close: np.ndarray) -> np.ndarray:
    """A crop lacks the scene around it, so the close look decides only near the edge, and only if it agrees."""
    if np.count_nonzero(first & close) < _AGREE * np.count_nonzero(first):
        return first
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(2, round(_BAND * first.size**0.5)) + 1,) * 2)
    band = cv2.morphologyEx(first.view(np.uint8), cv2.MORPH_GRADIENT, disc).view(bool)
    return np.where(band, close, first)


def _padded(mask: np.ndarray, window: Window, shape: tuple[int, int]) -> Window:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    top, left = window[0].start + y, window[1].start + x
    down, across = round(height * PADDING), round(width * PADDING)
    return (
        slice(max(top - down, 0), min(top + height + down, shape[0])),
        slice(max(left - across, 0), min(left + width + across, shape[1])),
    )


def _paste(pieces: list[tuple[float, Window, np.ndarray, float]], shape: tuple[int, int]) -> Masks:
    """From far to near, so that what is in front wins a contested pixel."""
    labels = np.zeros(shape, np.uint16)
    for label, (_, window, mask, _) in enumerate(pieces, 1):
        np.copyto(labels[window], label, where=mask)
    for label, (_, window, mask, _) in enumerate(pieces, 1):
        left = labels[window] == label
        if np.count_nonzero(left) < _INSIDE * np.count_nonzero(mask):  # the rim of an object that two crops both found
            labels[window][left] = 0
    windows = {label: window for label, window in enumerate(ndimage.find_objects(labels), 1) if window}
    return Masks(labels, windows, [1.0] + [score for *_, score in pieces])
