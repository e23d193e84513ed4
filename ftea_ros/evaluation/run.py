"""Several recipes on the same frames, each frame predicted before it is learned from."""

from __future__ import annotations

import heapq
import time
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ftea_ros.evaluation.metrics import average, score
from ftea_ros.frame import Frame
from ftea_ros.segmenter import Segmentation, Segmenter

_WORST = 6


class Example(NamedTuple):
    """A frame kept to be shown. Tuples sort by the first two fields, which never tie."""

    badness: float
    position: int
    name: str
    frame: Frame
    truth: np.ndarray
    results: dict[str, Segmentation]


@dataclass
class Comparison:
    """One source's figures. Memory grows by a row a frame; only the worst few frames are kept whole."""

    source: str
    segmenters: dict[str, Segmenter]
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    worst: list[Example] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def add(self, name: str, frame: Frame, truth: np.ndarray | None) -> None:
        results = {}
        for recipe, segmenter in self.segmenters.items():
            start = time.perf_counter()
            results[recipe] = segmenter.segment(frame)
            segmented = time.perf_counter()
            status = segmenter.adapt()
            row: dict[str, Any] = {
                "frame": name,
                "objects": len(results[recipe].instances),
                "segment_ms": 1000 * (segmented - start),
                "adapt_ms": 1000 * (time.perf_counter() - segmented),
                "adaptation": asdict(status),
                "scores": None if truth is None else score(results[recipe].labels, truth),
            }
            self.rows.setdefault(recipe, []).append(row)
        if truth is not None:  # judged by the last recipe, which is the one under test
            heapq.heappush(
                self.worst, Example(-row["scores"]["overlap_f"], len(self.rows[recipe]), name, frame, truth, results)
            )
            if len(self.worst) > _WORST:
                heapq.heappop(self.worst)

    def summary(self) -> dict[str, dict[str, float]]:
        """For each recipe, the means over the frames. Scores are there only if some frames had labels."""
        return {
            recipe: {
                "frames": len(rows),
                "labelled_frames": sum(row["scores"] is not None for row in rows),
                **average([row["scores"] for row in rows if row["scores"]]),
                **average([{key: row[key] for key in ("objects", "segment_ms", "adapt_ms")} for row in rows]),
                "updates": rows[-1]["adaptation"]["steps"],
            }
            for recipe, rows in self.rows.items()
        }
