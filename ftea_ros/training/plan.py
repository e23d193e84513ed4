"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

_WARM_UP, _COOL_DOWN = 100, 0.6
_SETTLING, _SETTLE_AFTER = 0.15, 500


@dataclass(frozen=True)
class Plan:
    network: str = "ucn-lite"
    weights: Path | None = None  # to fine-tune; this decides the network
    steps: int = 7500
    batch: int = 16  # over all processes
    learning_rate: float = 3e-3
    seed: int = 0
    device: str = "auto"
    workers: int = 0
    save_every: int = 500
    zoom_in: bool = False  # train the second stage, on crops around objects

    def rate_at(self, step: int) -> float:
        """Level at first, so that a young run can be given more steps, then falling in a line."""
        return self.learning_rate * min(1, step / _WARM_UP, (self.steps - step + 1) / (_COOL_DOWN * self.steps))

    def settling(self, step: int) -> bool:
        """Whether the source statistics are fixed by now, so that the last steps train the network as it will run."""
        return step > max(_SETTLE_AFTER, (1 - _SETTLING) * self.steps)
