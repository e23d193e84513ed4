"""The files that `ftea segment` writes."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ftea_ros.frame import Frame
from ftea_ros.outputs.folders import write_image
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.segmenter import Segmentation

RESULT_FILES = ("labels/*.png", "overlay/*.jpg", "instances.jsonl")


def write_result(folder: Path, name: str, frame: Frame, result: Segmentation) -> None:
    """Add one frame. Its line is written last, so every frame in `instances.jsonl` is whole."""
    write_image(folder / "labels" / f"{name}.png", result.labels)
    write_image(folder / "overlay" / f"{name}.jpg", draw_overlay(frame.rgb, result.labels))
    line = {"frame": name, "instances": [_without_nan(asdict(instance)) for instance in result.instances]}
    with (folder / "instances.jsonl").open("a") as file:
        file.write(json.dumps(line, allow_nan=False) + "\n")


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
