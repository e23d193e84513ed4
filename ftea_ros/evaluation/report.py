"""`metrics.json`, and a `report.html` that works offline."""

from __future__ import annotations

import base64
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
import torch

from ftea_ros import __version__
from ftea_ros.adaptation.recipes import recipe
from ftea_ros.evaluation.run import Comparison, Job
from ftea_ros.evaluation.summary import finding, series, summarise, table
from ftea_ros.files import write_atomically

REPORT_FILES = ("metrics.json", "report.html")
_CHARTS = {
    "overlap_f": "Overlap F",
    "mask_steadiness": "Steadiness of the masks, %",
    "objects": "Objects",
    "shift": "Shift from the source statistics",
    "entropy": "Entropy (NEO), bits",
    "latency_ms": "Latency, ms",
    "segment_ms": "Time to segment, ms",
}
_POINTS = 500  # of a curve; longer runs are averaged down to this


def write_report(folder: Path, job: Job, comparisons: list[Comparison]) -> None:
    """`job` is any one of them, for the settings that they share."""
    metrics = {
        "versions": {
            "ftea_ros": __version__,
            "torch": torch.__version__,
            "numpy": np.__version__,
            "opencv": cv2.__version__,
        },
        "model": next((each.model for each in comparisons if each.model), {}),
        "settings": {**job.model, **asdict(job.reading), "threads": job.threads},
        "recipes": {name: asdict(recipe(name)) for name in job.recipes},
        "sources": [
            {
                "source": each.source,
                "finding": finding(each),
                "summary": summarise(each),
                "error": each.error,
                "losses": each.losses,
                "unreadable": each.unreadable,
                "frames": each.rows,
            }
            for each in comparisons
        ],
    }
    write_atomically(folder / "metrics.json", json.dumps(metrics, indent=1, default=str).encode())
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = environment.get_template("report.html").render(metrics=metrics, sections=list(map(_section, comparisons)))
    write_atomically(folder / "report.html", page.encode(errors="replace"))


def _section(comparison: Comparison) -> dict[str, Any]:
    curves = {name: series(rows) for name, rows in comparison.rows.items()}
    charts = {title: _chart([each[key] for each in curves.values()]) for key, title in _CHARTS.items()}
    events = Counter(
        (name, status["state"], status["reason"].translate(dict.fromkeys(b"0123456789", "#")))
        for name, rows in comparison.rows.items()
        for row in rows
        if (status := row["adaptation"]).get("state") in ("skipped", "rolled back")
    )
    return {
        "comparison": comparison,
        "finding": finding(comparison),
        "table": table(comparison),
        "labelled": charts["Overlap F"] is not None,
        "charts": {title: chart for title, chart in charts.items() if chart},
        "events": events.most_common(),
        "examples": sorted(comparison.worst, reverse=True),
    }


def _chart(lines: list[list[float | None]]) -> dict[str, Any] | None:
    """Each line as points in 100 x 100, with y downwards as in SVG."""
    curves = []
    for line in lines:
        known = np.array([(x, y) for x, y in enumerate(line) if y is not None]).reshape(-1, 2)
        curves.append([part.mean(0) for part in np.array_split(known, _POINTS) if len(part)])
    if not (heights := [y for curve in curves for _, y in curve]):
        return None
    frames, low, high = max(map(len, lines)), min(heights), max(heights)
    low, high = (low, high) if high > low else (low - 1, high + 1)
    paths = [
        " ".join(f"{100 * x / max(frames - 1, 1):.2f},{100 * (high - y) / (high - low):.1f}" for x, y in curve)
        for curve in curves
    ]
    return {"frames": frames, "low": f"{low:.3g}", "high": f"{high:.3g}", "paths": paths}
