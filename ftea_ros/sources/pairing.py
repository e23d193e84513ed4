"""Pairing colour with depth by stamp. Stamps and gaps are in nanoseconds, and stamps may jump back."""

from __future__ import annotations

from collections import deque
from typing import Any, Generic, TypeVar

Message = TypeVar("Message")
KEPT = 15  # messages of each stream, so one may lag half a second behind the other at 30 Hz
MAX_GAP = 0.05  # seconds, by default
_USUAL_PERIOD = 33_333_333


def nanoseconds(message: Any) -> int:
    return max(0, message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


class Stream(Generic[Message]):
    def __init__(self) -> None:
        self.waiting: dict[int, Message] = {}  # by stamp, oldest first
        self.last: int | None = None
        self._periods: deque[int] = deque(maxlen=9)

    def add(self, stamp: int, message: Message) -> None:
        if self.last is not None and stamp > self.last:
            self._periods.append(stamp - self.last)
        elif self.last is not None:  # a bag looped, or a simulation restarted
            self.waiting.clear()
        self.last, self.waiting[stamp] = stamp, message
        if len(self.waiting) > KEPT:
            del self.waiting[min(self.waiting)]

    def take(self, stamp: int) -> Message:
        """Remove this message, and the older ones, whose partners were lost."""
        message = self.waiting[stamp]
        self.waiting = {later: kept for later, kept in self.waiting.items() if later > stamp}
        return message

    @property
    def period(self) -> int:
        """The lower quartile of the last intervals, which neither lost messages nor one burst can fool."""
        return sorted(self._periods)[len(self._periods) // 4] if self._periods else _USUAL_PERIOD


class Pairer(Generic[Message]):
    """Gives each pair as soon as it is whole."""

    def __init__(self, max_gap: float) -> None:
        """`max_gap` is in seconds."""
        self._max_gap = round(max_gap * 1e9)
        self.streams: dict[str, Stream[Message]] = {"colour": Stream(), "depth": Stream()}

    @property
    def allowed(self) -> int:
        """The widest gap that makes a pair. Much over half a period, it is another frame's partner."""
        return min(self._max_gap, round(0.6 * min(stream.period for stream in self.streams.values())))

    @property
    def gap(self) -> int:
        """Between the two streams' newest stamps."""
        colour, depth = (stream.last or 0 for stream in self.streams.values())
        return abs(colour - depth)

    def add(self, stream: str, stamp: int, message: Message) -> tuple[Message, Message] | None:
        """Add to "colour" or "depth". Gives colour and depth if this completes a pair."""
        self.streams[stream].add(stamp, message)
        stamps = self.match(stream, stamp)
        return stamps and (self.streams["colour"].take(stamps[0]), self.streams["depth"].take(stamps[1]))

    def match(self, stream: str, stamp: int) -> tuple[int, int] | None:
        """The stamps of colour and depth, if the other stream has a message close enough to the new one."""
        others = self.streams["depth" if stream == "colour" else "colour"].waiting
        nearest = min(others, key=lambda other: abs(other - stamp), default=None)
        if nearest is None or abs(nearest - stamp) > self.allowed:
            return None
        return (stamp, nearest) if stream == "colour" else (nearest, stamp)
