"""Depth that is full of pinholes or grain, as a weak projector or a dark scene leaves it."""

from __future__ import annotations

import cv2
import numpy as np

_SPECKLED = 0.12  # of the frame. The thin holes along outlines are fewer, and tell the network something.
_REACHES = (3, 5, 9)
_GRAINY = 0.005  # sound cameras stay under a third of this
_FEW_STEPS = 0.02  # of the frame: outlines alone, as a simulator shows from straight above


def mend_depth(depth: np.ndarray) -> np.ndarray:
    """Sound depth is given back as it is."""
    depth = _without_pinholes(depth)
    if roughness(depth, 1) < _GRAINY:
        return depth
    smooth = cv2.medianBlur(np.ascontiguousarray(depth), 5)
    return np.where((smooth > 0) & (depth > 0), smooth, depth)


def roughness(depth: np.ndarray, step: int, quantile: float = 0.5) -> float:
    """How far a reading usually lies from the mean of those `step` pixels to each side, as a share of its depth."""
    left, middle, right = (depth[::8, start * step : depth.shape[1] - (2 - start) * step : 4] for start in range(3))
    valid = (left > 0) & (middle > 0) & (right > 0)
    return float(np.quantile(np.abs((left + right)[valid] / (2 * middle[valid]) - 1), quantile)) if valid.any() else 0.0


def resolution(depth: np.ndarray) -> float:
    """The small steps that readings take from one row to the next, as a share of their depth. Terraces have none."""
    above, below = depth[:-1:2, ::8], depth[1::2, ::8]
    steps = (above > 0) & (below > 0) & (above != below)
    return float(np.quantile(np.abs(above[steps] / below[steps] - 1), 0.25)) if steps.mean() > _FEW_STEPS else 0.0


def _without_pinholes(depth: np.ndarray) -> np.ndarray:
    """Pinholes take a reading from beside them. Shadows and wide holes stay, and so does a frame with few pinholes."""
    sample = (depth[::4] > 0).view(np.uint8)
    pinholes = cv2.morphologyEx(sample, cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8)) - sample
    if cv2.countNonZero(pinholes) < _SPECKLED * sample.size:
        return depth
    kernels = [np.ones((reach, reach), np.uint8) for reach in _REACHES]
    mended = depth
    for kernel in kernels:
        mended = np.where(mended > 0, mended, cv2.dilate(depth, kernel))
    return mended * cv2.morphologyEx((depth > 0).view(np.uint8), cv2.MORPH_CLOSE, kernels[-1])
