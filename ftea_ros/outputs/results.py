"""The files that `ftea segment` always writes."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from ftea_ros.outputs.folders import write_image
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.segmenter import Segmentation
from ftea_ros.sources.samples import Sample


class Results:
    FILES: ClassVar[tuple[str, ...]] = ("labels/*.png", "overlay/*.jpg", "instances.jsonl")

    def __init__(self, folder: Path, target_frame: str | None) -> None:
        self._folder, self._lines = folder, (folder / "instances.jsonl").open("a", buffering=1)

    def add(self, sample: Sample, result: Segmentation) -> None:
        """A frame's line is written last, so every frame in `instances.jsonl` is whole."""
        write_image(self._folder / "labels" / f"{sample.name}.png", result.labels)
        write_image(self._folder / "overlay" / f"{sample.name}.jpg", draw_overlay(sample.frame.rgb, result.labels))
        line = {"frame": sample.name, "instances": [_without_nan(asdict(instance)) for instance in result.instances]}
        self._lines.write(json.dumps(line, allow_nan=False) + "\n")

    def close(self) -> None:
        self._lines.close()


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
