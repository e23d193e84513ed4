"""When the node listens to the camera. Taking in images that are then thrown away costs a tenth of a core."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from ftea_ros.ros.capture import steady_clock


class RateCap(ReentrantCallbackGroup):
    """Between frames the executor leaves this group's subscriptions alone, and DDS keeps only their newest."""

    def __init__(self, node: Node, rate: Callable[[], float]) -> None:
        super().__init__()
        self._node, self._rate, self.opens = node, rate, 0.0
        self._alarm = node.create_timer(1.0, self.open, clock=steady_clock())  # wakes the executor
        self._alarm.cancel()

    @property
    def shut(self) -> bool:
        return not self._alarm.is_canceled()

    def can_execute(self, entity: Any) -> bool:
        return not self.shut

    def count_frame(self) -> None:
        if rate := self._rate():
            now = time.monotonic()
            self.opens = max(self.opens + 1 / rate, now + 0.75 / rate)  # waiting for a frame must not lower the rate
            self._alarm.timer_period_ns = round((self.opens - now) * 1e9)
            self._alarm.reset()

    def open(self) -> None:
        self._alarm.cancel()
        self.opens = time.monotonic()

    def close(self) -> None:
        self._node.destroy_timer(self._alarm)
