"""The node's health, as `/diagnostics` and the log show it."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ftea_ros.adaptation.status import Status
from ftea_ros.ros.camera import Camera
from ftea_ros.ros.workers import Workers

_MEMORY = 5.0  # seconds for which a dropped frame stays in view


class Diagnostics:
    def __init__(self, name: str, hardware: str, log: Callable[[str], object]) -> None:
        self._name, self._hardware, self._log = name, hardware, log
        self._logged: dict[str, float] = {}
        self._counts: Counter[str] = Counter()
        self._counted = time.monotonic()
        self._complaint = ("", -_MEMORY)

    def complain(self, complaint: str) -> None:
        self._complaint = complaint, time.monotonic()
        self._warn(complaint)

    def _warn(self, warning: str) -> None:
        """A fault that comes with every frame is logged now and then, and another kind at once."""
        kind, now = re.sub(r"[\d.]+", "", warning), time.monotonic()
        recent = {old: when for old, when in self._logged.items() if now - when < 2 * _MEMORY}
        if kind not in recent:
            self._logged = {**recent, kind: now}
            self._log(warning)

    def report(self, camera: Camera, workers: Workers, adaptation: Status) -> list[DiagnosticStatus]:
        """Rates are those since the last report."""
        now, counts = time.monotonic(), camera.counts + workers.counts.copy()
        rates = {name: (counts[name] - self._counts[name]) / (now - self._counted) for name in counts}
        self._counts, self._counted = counts, now
        inputs = {f"{name} (Hz)": rates.get(name, 0.0) for name in ("colour", "depth", "pairs")}
        output = {
            "rate (Hz)": rates.get("segmented", 0.0),
            "segment (ms)": workers.segment_ms,
            "latency from pairing (ms)": workers.latency_ms,
            "frames segmented": counts["segmented"],
            "frames replaced by a newer one": counts["replaced"],
            "bad frames dropped": counts["bad"],
        }
        complaint = self._complaint[0] if now - self._complaint[1] < _MEMORY else None
        if fault := camera.fault():
            self._warn(fault)
        learning = self._status(
            "adaptation", None, f"{adaptation.state}. {adaptation.reason}".strip(), asdict(adaptation)
        )
        if now - workers.rollback[1] < _MEMORY:
            learning.level, learning.message = DiagnosticStatus.WARN, f"rolled back. {workers.rollback[0]}"
            self._warn(f"Adaptation was {learning.message}")
        waiting = (
            "Waiting for a call." if camera.asleep else "OK" if counts["pairs"] else "Waiting for the first frame."
        )
        return [
            self._status("camera", fault, waiting, inputs),
            self._status("segmentation", complaint, "OK", output),
            learning,
        ]

    def _status(self, part: str, fault: str | None, otherwise: str, values: Mapping[str, object]) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if fault else DiagnosticStatus.OK,
            name=f"{self._name}: {part}",
            message=fault or otherwise,
            hardware_id=self._hardware,
            values=[KeyValue(key=k, value=f"{v:.4g}" if isinstance(v, float) else str(v)) for k, v in values.items()],
        )
