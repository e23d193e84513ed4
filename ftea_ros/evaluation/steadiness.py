"""How alike two frames' masks are. It needs no labels, and says nothing of whether they are right."""

from __future__ import annotations

import numpy as np

_KEPT = 0.3


def steadiness(before: np.ndarray, after: np.ndarray) -> dict[str, float]:
    """In percent: "masks", the pixels of both that each earlier mask shares with its closest later one; and "ids",
    the earlier ids that still cover over 30% of their old pixels. Empty where there is nothing to compare.
    """
    if before.shape != after.shape or not before.any():
        return {}
    pairs, counts = np.unique(before[::2, ::2].astype(np.int64) << 16 | after[::2, ::2], return_counts=True)
    old, new = pairs >> 16, pairs & 0xFFFF
    ids = np.unique(old[old > 0])
    shared = sum(counts[(old == id_) & (new > 0)].max(initial=0) for id_ in ids)
    kept = [counts[(old == id_) & (new == id_)].sum() > _KEPT * counts[old == id_].sum() for id_ in ids]
    both = counts[old > 0].sum() + counts[new > 0].sum()
    return {"masks": float(200 * shared / both), "ids": float(100 * np.mean(kept))} if len(ids) else {}
