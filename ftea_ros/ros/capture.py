"""A frame on its way from the subscriptions to the worker."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rclpy.clock import Clock, ClockType
from std_msgs.msg import Header

from ftea_ros.frame import Frame


class Capture(NamedTuple):
    """One frame's messages. They are decoded only if the frame's turn comes."""

    header: Header
    decode: Callable[..., Frame]  # it takes `pose` and `ignore`
    arrived: float  # on the monotonic clock


def steady_clock() -> Clock:
    """For timers that must tick even while simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)
