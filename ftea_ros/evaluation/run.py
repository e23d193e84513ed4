"""Several recipes on the same frames, each frame predicted before it is learned from."""

from __future__ import annotations

import heapq
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
import torch

from ftea_ros.errors import InputError
from ftea_ros.evaluation.metrics import score
from ftea_ros.evaluation.steadiness import steadiness
from ftea_ros.outputs.folders import encode_image
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.segmenter import Segmenter
from ftea_ros.sources.reading import Reading
from ftea_ros.sources.samples import Sample, Source

Row = dict[str, Any]
_WORST, _PICTURE_WIDTH = 6, 480


@dataclass(frozen=True)
class Job:
    """One source, and all that decides its figures. It travels to other processes and machines."""

    source: Path
    reading: Reading
    recipes: tuple[str, ...]  # the last is the one under test
    model: dict[str, Any]  # the arguments of `Segmenter`
    threads: int  # sums come out differently with another number


class Example(NamedTuple):
    """One of the worst frames. Tuples sort by the first three fields, which never tie."""

    labelled: bool
    badness: float
    position: int
    name: str
    pictures: dict[str, bytes]  # JPEG, of "truth" and of each recipe


@dataclass
class Comparison:
    """One source's figures. Memory grows by a row a frame; only the worst few frames are kept as pictures."""

    source: str
    model: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, list[Row]] = field(default_factory=dict)
    worst: list[Example] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    error: str | None = None  # what stopped it before its end


class Contender(Protocol):
    def __call__(self, sample: Sample) -> tuple[np.ndarray, Row]:
        """The labels that a user would have for the frame, and the other figures of its row."""


def describe_model(segmenter: Segmenter) -> dict[str, Any]:
    return {
        "network": segmenter.network.name,
        "refine": segmenter.refines,
        "weights": segmenter.weights_hash,
        "device": str(segmenter.device),
        "precision": str(segmenter.dtype),
    }


def evaluate(
    job: Job, stopped: Callable[[], bool] = lambda: False, advance: Callable[[int], object] = lambda _: None
) -> Comparison:
    """`advance` is told the source's length after each frame."""
    comparison = Comparison(str(job.source))
    with noting_errors(comparison), _threads(job.threads):
        source = Source(job.source, job.reading)
        segmenters = {name: Segmenter(adapt=name, **job.model) for name in job.recipes}
        comparison.model = describe_model(segmenters[job.recipes[-1]])
        compare(comparison, source, {name: _online(each) for name, each in segmenters.items()}, stopped, advance)
    return comparison


@contextmanager
def noting_errors(comparison: Comparison) -> Iterator[None]:
    """Whatever stops one source, its finished frames and the other sources are kept."""
    try:
        yield
    except Exception as error:
        comparison.error = str(error) if isinstance(error, InputError | OSError) else repr(error)


def compare(
    comparison: Comparison,
    source: Source,
    contenders: dict[str, Contender],
    stopped: Callable[[], bool] = lambda: False,
    advance: Callable[[int], object] = lambda _: None,
) -> None:
    previous: dict[str, np.ndarray] = {}
    try:
        for sample in source:
            if stopped():
                raise InputError("Interrupted.")
            for name, contender in contenders.items():
                labels, figures = contender(sample)
                row = {
                    "frame": sample.name,
                    **figures,
                    "steadiness": steadiness(previous.get(name, 0 * labels), labels),
                }
                row["scores"] = None if sample.truth is None else score(labels, sample.truth)
                comparison.rows.setdefault(name, []).append(row)
                previous[name] = labels
            _keep_if_bad(comparison, sample, comparison.rows[name], previous)
            advance(len(source))
    finally:
        comparison.unreadable, comparison.losses = source.unreadable, source.losses


def _online(segmenter: Segmenter) -> Contender:
    def step(sample: Sample) -> tuple[np.ndarray, Row]:
        start = time.perf_counter()
        result = segmenter.segment(sample.frame)
        segmented = time.perf_counter()
        status = segmenter.adapt()
        return result.labels, {
            "objects": len(result.instances),
            "segment_ms": 1000 * (segmented - start),
            "adapt_ms": 1000 * (time.perf_counter() - segmented),
            "adaptation": asdict(status),
        }

    return step


def _keep_if_bad(comparison: Comparison, sample: Sample, rows: list[Row], labels: dict[str, np.ndarray]) -> None:
    figure = rows[-1]["scores"]["overlap_f"] if rows[-1]["scores"] else rows[-1]["steadiness"].get("masks", 100)
    example = Example(sample.truth is not None, -figure, len(rows), sample.name, {})
    if len(comparison.worst) < _WORST or example[:3] > comparison.worst[0][:3]:
        size = _PICTURE_WIDTH, _PICTURE_WIDTH * sample.frame.shape[0] // sample.frame.shape[1]
        for title, each in (labels if sample.truth is None else {"truth": sample.truth, **labels}).items():
            picture = cv2.resize(draw_overlay(sample.frame.rgb, each), size, interpolation=cv2.INTER_AREA)
            example.pictures[title] = encode_image(picture, ".jpg")
        (heapq.heappush if len(comparison.worst) < _WORST else heapq.heapreplace)(comparison.worst, example)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
