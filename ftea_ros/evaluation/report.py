"""`metrics.json`, and a `report.html` that works offline."""

from __future__ import annotations

import base64
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
import torch

from ftea_ros import __version__
from ftea_ros.evaluation.run import Comparison, Example
from ftea_ros.files import write_atomically
from ftea_ros.outputs.folders import encode_image
from ftea_ros.outputs.overlay import draw_overlay

REPORT_FILES = ("metrics.json", "report.html")
COLUMNS = {
    "overlap_f": "Overlap F",
    "boundary_f": "Boundary F",
    "f75": "F@.75",
    "objects": "objects",
    "segment_ms": "segment ms",
    "adapt_ms": "adapt ms",
}
_NOISE = 0.3  # points of Overlap F that say nothing either way


def finding(comparison: Comparison) -> str:
    """The result in a sentence."""
    summary = comparison.summary()
    if not summary:
        return "No frame could be read."
    recipe, figures = list(summary.items())[-1]
    if not figures["labelled_frames"]:
        return f"With no labels, accuracy is unknown; {recipe} finds {figures['objects']:.1f} objects a frame."
    sentence = f"{recipe} scores {figures['overlap_f']:.1f} Overlap F on {figures['labelled_frames']} labelled frames"
    if recipe == "off" or "off" not in summary:
        return f"{sentence}."
    gain = figures["overlap_f"] - summary["off"]["overlap_f"]
    verdict = "about the same as" if abs(gain) < _NOISE else f"{abs(gain):.1f} {'above' if gain > 0 else 'below'}"
    return f"{sentence}, {verdict} the frozen model."


def write_report(folder: Path, comparisons: list[Comparison]) -> None:
    segmenters = comparisons[0].segmenters
    model = next(iter(segmenters.values()))
    metrics = {
        "versions": {"ftea_ros": __version__, "torch": torch.__version__},
        "model": {
            "network": model.network.name,
            "refine": model.refines,
            "weights": model.weights_hash,
            "device": str(model.device),
            "precision": str(model.dtype),
        },
        "recipes": {name: asdict(segmenter.recipe) for name, segmenter in segmenters.items()},
        "sources": [
            {"source": each.source, "summary": each.summary(), "unreadable": each.unreadable, "frames": each.rows}
            for each in comparisons
        ],
    }
    write_atomically(folder / "metrics.json", json.dumps(metrics, indent=1).encode())
    template = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True).get_template(
        "report.html"
    )
    page = template.render(metrics=metrics, columns=COLUMNS, sections=[_section(each) for each in comparisons])
    write_atomically(folder / "report.html", page.encode(errors="replace"))


def _section(comparison: Comparison) -> dict[str, Any]:
    curves: dict[str, dict[str, list[tuple[int, float]]]] = {"Overlap F": {}, "Objects": {}}
    for recipe, rows in comparison.rows.items():
        curves["Overlap F"][recipe] = [(i, row["scores"]["overlap_f"]) for i, row in enumerate(rows) if row["scores"]]
        curves["Objects"][recipe] = [(i, row["objects"]) for i, row in enumerate(rows)]
    return {
        "comparison": comparison,
        "finding": finding(comparison),
        "charts": {title: _chart(lines) for title, lines in curves.items() if any(lines.values())},
        "examples": [_pictures(example) for example in sorted(comparison.worst, reverse=True)],
    }


def _chart(lines: dict[str, list[tuple[int, float]]]) -> dict[str, Any]:
    """Lines scaled to 100 x 100, with y downwards as in SVG."""
    points = np.concatenate(list(lines.values()))
    frames, low, high = points[:, 0].max(), np.floor(points[:, 1].min()), np.floor(points[:, 1].max()) + 1
    paths = {
        recipe: " ".join(f"{100 * x / max(frames, 1):.2f},{100 * (high - y) / (high - low):.1f}" for x, y in line)
        for recipe, line in lines.items()
    }
    return {"frames": int(frames) + 1, "low": int(low), "high": int(high), "paths": paths}


def _pictures(example: Example) -> dict[str, Any]:
    pictures = {}
    for title, labels in {"truth": example.truth, **{k: v.labels for k, v in example.results.items()}}.items():
        picture = draw_overlay(example.frame.rgb, labels)
        small = cv2.resize(picture, (480, 480 * picture.shape[0] // picture.shape[1]), interpolation=cv2.INTER_AREA)
        pictures[title] = base64.b64encode(encode_image(small, ".jpg")).decode()
    return {"name": example.name, "score": -example.badness, "pictures": pictures}
