"""A comparison's rows as a few figures, and as a sentence."""

from __future__ import annotations

import numpy as np

from ftea_ros.evaluation.drift import drift_scores
from ftea_ros.evaluation.metrics import average
from ftea_ros.evaluation.run import Comparison, Row

COLUMNS = {
    "overlap_f": "Overlap F",
    "boundary_f": "Boundary F",
    "f75": "F@.75",
    "drop": "drop",
    "overall": "overall",
    "objects": "objects",
    "mask_steadiness": "steady masks %",
    "id_steadiness": "steady ids %",
    "entropy": "entropy",
    "shift": "shift",
    "updates": "updates",
    "skipped": "skipped",
    "rollbacks": "rollbacks",
    "dropped": "dropped",
    "latency_p50_ms": "latency p50 ms",
    "latency_p99_ms": "p99 ms",
    "segment_ms": "segment ms",
    "adapt_ms": "adapt ms",
}
_NOISE = 0.3  # points of Overlap F that say nothing either way
_LEAST_FOR_DRIFT = 21


def series(rows: list[Row]) -> dict[str, list[float | None]]:
    """Each figure frame by frame, with None where a frame lacks it."""
    learned: list[Row] = [
        row["adaptation"] if row["adaptation"].get("state") in ("adapting", "rolled back") else {} for row in rows
    ]
    return {
        "overlap_f": [(row["scores"] or {}).get("overlap_f") for row in rows],
        "mask_steadiness": [row["steadiness"].get("masks") for row in rows],
        "id_steadiness": [row["steadiness"].get("ids") for row in rows],
        "entropy": [status.get("neo") for status in learned],
        "shift": [status.get("shift") for status in learned],
        **{name: [row.get(name) for row in rows] for name in ("objects", "segment_ms", "adapt_ms", "latency_ms")},
    }


def summarise(comparison: Comparison) -> dict[str, dict[str, float]]:
    """For each recipe, the means over the frames. Scores are there only if some frames had labels."""
    return {recipe: _figures(rows) for recipe, rows in comparison.rows.items()}


def _figures(rows: list[Row]) -> dict[str, float]:
    known = {name: [value for value in values if value is not None] for name, values in series(rows).items()}
    statuses = [row["adaptation"] for row in rows if row["adaptation"]]
    figures = {
        "frames": len(rows),
        "labelled_frames": len(known["overlap_f"]),
        **average([row["scores"] for row in rows if row["scores"]]),
        **(drift_scores(known["overlap_f"]) if len(known["overlap_f"]) == len(rows) >= _LEAST_FOR_DRIFT else {}),
        **{name: float(np.mean(values)) for name, values in known.items() if values},
        "updates": statuses[-1]["steps"] if statuses else 0,
        "skipped": sum(status["state"] == "skipped" for status in statuses),
        "rollbacks": statuses[-1]["resets"] if statuses else 0,
    }
    if "dropped" in rows[0]:
        figures["dropped"] = sum(row["dropped"] for row in rows)
        figures |= {f"latency_p{p}_ms": float(np.percentile(known["latency_ms"], p)) for p in (50, 99)}
    return figures


def table(comparison: Comparison) -> list[list[str]]:
    """A row of titles, and one for each recipe, with the columns that any of them has."""
    summary = summarise(comparison)
    columns = [key for key in COLUMNS if any(key in figures for figures in summary.values())]
    rows = [[recipe, *(_text(key, figures.get(key)) for key in columns)] for recipe, figures in summary.items()]
    return [["recipe", *(COLUMNS[key] for key in columns)], *rows] if rows else []


def _text(key: str, value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    return f"{value:.2f}" if key in ("entropy", "shift") else f"{value:.1f}"


def finding(comparison: Comparison) -> str:
    """The result in a sentence."""
    if not (summary := summarise(comparison)):
        return "No frame could be read."
    recipe, figures = list(summary.items())[-1]
    pace = f"at {figures['segment_ms']:.0f} ms a frame" if "segment_ms" in figures else "through the node"
    if "dropped" in figures:
        pace = f"live, with {figures['dropped']} of {figures['frames']} frames dropped"
    if not figures["labelled_frames"]:
        return f"With no labels, accuracy is unknown; {recipe} finds {figures['objects']:.1f} objects a frame, {pace}."
    sentence = f"{recipe} scores {figures['overlap_f']:.1f} Overlap F on {figures['labelled_frames']} labelled frames"
    if recipe == "off" or "off" not in summary:
        return f"{sentence}, {pace}."
    gain = figures["overlap_f"] - summary["off"]["overlap_f"]
    verdict = "about the same as" if abs(gain) < _NOISE else f"{abs(gain):.1f} {'above' if gain > 0 else 'below'}"
    return f"{sentence}, {verdict} the frozen model, {pace}."
