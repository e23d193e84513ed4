"""Pairing colour with depth by stamp."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

Message = TypeVar("Message")
_KEPT = 15  # messages of each stream, so one may lag half a second behind the other at 30 Hz
_USUAL_PERIOD = 33_333_333


class _Stream(Generic[Message]):
    def __init__(self) -> None:
        self.waiting: deque[tuple[int, Message]] = deque(maxlen=_KEPT)
        self.periods: deque[int] = deque(maxlen=9)
        self.last: int | None = None

    def add(self, stamp: int, message: Message) -> None:
        if self.last is not None and stamp > self.last:
            self.periods.append(stamp - self.last)
        elif self.last is not None:  # a bag looped, or a simulation restarted
            self.waiting.clear()
        self.last = stamp
        self.waiting.append((stamp, message))

    @property
    def period(self) -> int:
        """The lower quartile of the last intervals, which neither lost messages nor one burst can fool."""
        return sorted(self.periods)[len(self.periods) // 4] if self.periods else _USUAL_PERIOD


class Pairer(Generic[Message]):
    """Gives each pair as soon as it is whole. Stamps are in nanoseconds, and may jump back."""

    def __init__(self, max_gap: float) -> None:
        """`max_gap` is in seconds."""
        self._max_gap = max_gap
        self._streams: dict[str, _Stream[Message]] = {"colour": _Stream(), "depth": _Stream()}
        self.gap: float | None = None  # seconds between the closest messages that last waited together

    @property
    def allowed(self) -> float:
        """The widest gap that makes a pair, in seconds. Much over half a period, it is another frame's partner."""
        return min(self._max_gap, 0.6e-9 * min(stream.period for stream in self._streams.values()))

    def add(self, stream: str, stamp: int, message: Message) -> tuple[Message, Message] | None:
        """Add to "colour" or "depth". Gives colour and depth if this completes a pair."""
        self._streams[stream].add(stamp, message)
        colour, depth = self._streams.values()
        gaps = [(abs(a - b), i, j) for i, (a, _) in enumerate(colour.waiting) for j, (b, _) in enumerate(depth.waiting)]
        if not gaps:
            return None
        gap, i, j = min(gaps)
        self.gap = gap / 1e9
        if self.gap > self.allowed:
            return None
        pair = colour.waiting[i][1], depth.waiting[j][1]
        for each, index in ((colour, i), (depth, j)):
            for _ in range(index + 1):
                each.waiting.popleft()
        return pair
