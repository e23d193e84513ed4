"""Scores, curves and sample pictures of a run in progress."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from ftea_ros.evaluation.metrics import HEADLINE, average, score
from ftea_ros.files import write_atomically
from ftea_ros.outputs.folders import write_image
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.segmenter import Segmenter
from ftea_ros.sources.folders import StoredFrame
from ftea_ros.training.plan import Plan

_SHOWN = 6


def review(
    weights: Path,
    plan: Plan,
    step: int,
    losses: dict[str, float],
    validation: list[StoredFrame],
    shown: list[StoredFrame],
) -> None:
    """Beside the weights, add to `log.jsonl`, and redraw `curves.png` and `samples.jpg` (truth over prediction).

    Weights that score higher on the validation frames than all before them are copied to `best.safetensors`.
    """
    first, second = (None, weights) if plan.zoom_in else (weights, None)
    segmenter = Segmenter(first, plan.device, adapt="off", refine=plan.zoom_in, refine_weights=second)
    scores, columns = [], list[np.ndarray]()
    for stored in validation or shown[:_SHOWN]:
        frame = stored.frame()
        truth, found = stored.labels(frame), segmenter.segment(frame).labels
        scores.append(score(found, truth))
        if len(columns) < _SHOWN:
            columns.append(
                np.vstack([cv2.resize(draw_overlay(frame.rgb, each), (320, 240)) for each in (truth, found)])
            )
    write_image(weights.with_name("samples.jpg"), np.hstack(columns))
    means = {name: value for name, value in average(scores).items() if name in HEADLINE and validation}
    log = weights.with_name("log.jsonl")
    with log.open("a") as file:
        file.write(json.dumps({"step": step, "losses": losses, "scores": means}) + "\n")
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    if means and sum(means.values()) >= max(sum(row["scores"].values()) for row in rows):
        write_atomically(weights.with_name("best.safetensors"), weights.read_bytes())
    _draw_curves(rows, weights.with_name("curves.png"))


def _draw_curves(rows: list[dict[str, Any]], picture: Path) -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    for position, (group, scale) in enumerate((("losses", "log"), ("scores", "linear")), 1):
        axes = figure.add_subplot(1, 2, position, title=group, xlabel="step", yscale=scale)
        for name in rows[-1][group]:
            axes.plot([row["step"] for row in rows], [row[group].get(name, np.nan) for row in rows], label=name)
            axes.legend()
    figure.savefig(picture)
