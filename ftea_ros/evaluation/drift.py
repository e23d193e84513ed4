"""The drift protocol of the continual paper (Sójka et al., 2023), with Overlap F as its score."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

FRAMES = 401


def drift_scores(scores: Sequence[float]) -> dict[str, float]:
    """`drop` from frames 1-20 to frames 180-220, and `overall`, the mean less twice that.

    A sequence of another length is judged on the same shares of it.
    """
    scale = (len(scores) - 1) / (FRAMES - 1)
    source, target = (np.mean(scores[round(a * scale) : round(b * scale) + 1]) for a, b in ((0, 19), (179, 219)))
    return {"drop": float(source - target), "overall": float(np.mean(scores) - 2 * (source - target))}
