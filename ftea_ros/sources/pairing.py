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
        self.periods: deque[int] = deque(maxlen=5)
        self.last: int | None = None

    def add(self, stamp: int, message: Message) -> None:
        if self.last is not None and stamp > self.last:
            self.periods.append(stamp - self.last)
        elif self.last is not None:  # a bag looped, or a simulation restarted
            self.waiting.clear()
        self.last = stamp
        self.waiting.append((stamp, message))

    def could_come_closer(self, stamp: int, gap: int) -> bool:
        """Whether the next message is expected within `gap` of `stamp`."""
        return self.last is not None and self.last + min(self.periods, default=_USUAL_PERIOD) < stamp + gap


class Pairer(Generic[Message]):
    """Gives each pair as soon as no closer one can come. Stamps are in nanoseconds, and may jump back."""

    def __init__(self, max_gap: float) -> None:
        """`max_gap` is in seconds."""
        self._max_gap = round(max_gap * 1e9)
        self._streams: dict[str, _Stream[Message]] = {"colour": _Stream(), "depth": _Stream()}
        self.gap: float | None = None  # seconds between the closest messages that last waited together

    def add(self, stream: str, stamp: int, message: Message) -> tuple[Message, Message] | None:
        """Add to "colour" or "depth". Gives colour and depth if this completes a pair."""
        self._streams[stream].add(stamp, message)
        colour, depth = self._streams.values()
        gaps = [(abs(a - b), i, j) for i, (a, _) in enumerate(colour.waiting) for j, (b, _) in enumerate(depth.waiting)]
        if not gaps:
            return None
        gap, i, j = min(gaps)
        self.gap = gap / 1e9
        (colour_stamp, colour_message), (depth_stamp, depth_message) = colour.waiting[i], depth.waiting[j]
        earlier = colour if colour_stamp < depth_stamp else depth
        if gap > self._max_gap or earlier.could_come_closer(max(colour_stamp, depth_stamp), gap):
            return None
        for each, index in ((colour, i), (depth, j)):
            for _ in range(index + 1):
                each.waiting.popleft()
        return colour_message, depth_message
