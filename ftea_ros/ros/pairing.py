"""Live topics are paired by message_filters where it is installed, and otherwise by our own search."""

from __future__ import annotations

from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from rclpy.duration import Duration
from rclpy.time import Time

from ftea_ros.sources.pairing import KEPT, Pairer


class FilterPairer(Pairer[Any]):
    """The same rules, with ApproximateTimeSynchronizer doing the search."""

    def __init__(self, max_gap: float) -> None:
        from message_filters import ApproximateTimeSynchronizer, SimpleFilter

        super().__init__(max_gap)
        self._inputs = {name: SimpleFilter() for name in self.streams}
        self._synchronizer = ApproximateTimeSynchronizer(list(self._inputs.values()), KEPT, max_gap)
        self._found: list[tuple[int, int]] = []
        # It would keep its lock if the callback raised, so the callback only takes note.
        self._synchronizer.registerCallback(lambda colour, depth: self._found.append((colour.stamp, depth.stamp)))

    def match(self, stream: str, stamp: int) -> tuple[int, int] | None:
        # Left to itself it evicts the smallest stamp and never resets, so it starves once a bag loops.
        for queue, kept in zip(self._synchronizer.queues, self.streams.values(), strict=True):
            for stale in queue.keys() - kept.waiting.keys():
                del queue[stale]
        self._synchronizer.slop = Duration(nanoseconds=self.allowed + 1)
        self._inputs[stream].signalMessage(
            SimpleNamespace(header=SimpleNamespace(stamp=Time(nanoseconds=stamp)), stamp=stamp)
        )
        return self._found.pop() if self._found else None


def live_pairer(max_gap: float) -> Pairer[Any]:
    return FilterPairer(max_gap) if find_spec("message_filters") else Pairer(max_gap)
