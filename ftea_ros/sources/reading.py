"""What a user may say about how a source is to be read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Reading:
    """Topics that are not named are found."""

    intrinsics: tuple[float, float, float, float] | None = None
    colour: str | None = None
    depth: str | None = None
    labels: str | None = None
    target_frame: str | None = None
    ignore: str | None = None  # a picture's path, or in a bag a topic
    labelled: bool = False  # whether the true labels are wanted

    @property
    def ignore_file(self) -> Path | None:
        return Path(self.ignore) if self.ignore and Path(self.ignore).is_file() else None
