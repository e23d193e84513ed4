"""Which of a mask's depth readings are the object's own. Along its outline, many are those of what lies beside it."""

from __future__ import annotations

import cv2
import numpy as np

from ftea_ros.frame import Frame
from ftea_ros.network.base import Window

_POINTS = 1000  # about so many are drawn from an object
_EDGE = 0.008  # of the image's width: about how far depth and colour disagree on where an outline is
_AS_OUTSIDE, _AS_INSIDE = 0.015, 0.008  # metres
_AROUND = np.ones((3, 3), np.uint8)
_STEPS = np.argwhere([[1, 1, 1], [1, 0, 1], [1, 1, 1]]) - 1


def surface_points(frame: Frame, mask: np.ndarray, window: Window) -> tuple[np.ndarray, float]:
    """N x 3 points, evenly spread over a mask that is cut to the `window`, and their spacing in metres."""
    step = max(1, round((np.count_nonzero(mask) / _POINTS) ** 0.5))
    middles = (slice(step // 2, None, step),) * 2
    if not (own := mask[middles])[frame.depth[window][middles] > 0].any():
        step, own = 1, mask
    edge, starts = max(1, round(_EDGE * frame.shape[1] / step)), [side.start + step // 2 for side in window]
    above, before = (min(edge + 1, start // step) for start in starts)
    top, left = starts[0] - above * step, starts[1] - before * step
    depth = frame.depth[top::step, left::step][: above + len(own) + edge + 1, : before + own.shape[1] + edge + 1]
    padded = np.zeros(depth.shape, bool)
    padded[above : above + len(own), before : before + own.shape[1]] = own
    rows, columns = np.nonzero(on_surface(padded, np.ascontiguousarray(depth), edge))
    distances = depth[rows, columns]
    spacing = step * distances.sum() / max(len(distances), 1) / frame.intrinsics.fx
    return frame.locate(columns * step + left, rows * step + top, distances).T, float(spacing)


def on_surface(mask: np.ndarray, depth: np.ndarray, edge: int | None = None) -> np.ndarray:
    """The mask's pixels that have depth, without those within `edge` of its outline that read like the outside."""
    edge, measured = edge or max(1, round(_EDGE * depth.shape[1])), mask & (depth > 0)
    core, count = cv2.erode(mask.view(np.uint8), _AROUND, iterations=edge).view(bool), np.count_nonzero(measured)
    if not count:
        return measured
    thick = np.count_nonzero(core & measured) > count / 5
    ranked = np.sort(depth[core & measured if thick else measured])
    spare = len(ranked) // (100 if thick else 20)
    near, far = ranked[spare], ranked[-1 - spare]
    slack = 0.015 + 0.5 * (far - near)
    kept = measured & (depth >= near - slack) & (depth <= far + slack)
    if thick:  # else it has no inside to compare with
        rim, width = np.flatnonzero(kept & ~core), depth.shape[1]
        steps = np.concatenate([_STEPS, _STEPS * (edge + 1)])[..., None]
        around = (rim // width + steps[:, 0]).clip(0, len(depth) - 1) * width
        around += (rim % width + steps[:, 1]).clip(0, width - 1)
        gaps = np.abs(depth.take(around) - depth.take(rim))
        outside, inside = (gaps < _AS_OUTSIDE) & ~mask.take(around), (gaps < _AS_INSIDE) & core.take(around)
        kept.flat[rim[outside.any(0) & ~inside.any(0)]] = False
    return kept
