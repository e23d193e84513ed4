"""Stored frames, published as a camera driver would."""

from __future__ import annotations

import time

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ftea_ros.ros.camera import TOPICS, info_topic
from ftea_ros.ros.messages import camera_messages
from ftea_ros.sources.samples import OPTICAL_FRAME, Sample

_LONGEST_GAP = 10.0  # seconds; a recording that was paused for longer is not waited for


class Player(Node):
    def __init__(self, rate: float | None, clock: bool = False) -> None:
        """With no `rate`, frames keep their recorded pace. With `clock` they keep their stamps, which drive /clock."""
        super().__init__("ftea_player")
        self._rate, self._due, self._stamp = rate, 0.0, 0
        self._colour, self._depth = (self.create_publisher(Image, TOPICS[name], 5) for name in ("colour", "depth"))
        self._info = self.create_publisher(CameraInfo, info_topic(self, "colour", "info"), 5)
        self._ticks = self.create_publisher(Clock, "/clock", 5) if clock else None

    @property
    def heard(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in (self._colour, self._depth, self._info))

    def wait_for_subscriber(self) -> None:
        while not self._colour.get_subscription_count():
            time.sleep(0.05)
        # A viewer may be found seconds before the node is, and only the node wants depth too.
        deadline = time.monotonic() + 5
        while not self.heard and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(2)  # discovery reaches other subscribers, and their side of each match, a little later

    def play(self, sample: Sample) -> Header:
        """Publish when the frame is due."""
        header = Header(frame_id=OPTICAL_FRAME)
        colour, depth, info = camera_messages(header, sample.frame)
        gap, self._stamp = (sample.stamp - self._stamp) / 1e9, sample.stamp
        period = 1 / self._rate if self._rate else gap if 0 < gap < _LONGEST_GAP else 0.1
        self._due = max(self._due + period, time.monotonic() - period / 2)  # a late frame is no reason for a burst
        time.sleep(max(0.0, self._due - time.monotonic()))
        header.stamp = (Time(nanoseconds=sample.stamp) if self._ticks else self.get_clock().now()).to_msg()
        if self._ticks:
            self._ticks.publish(Clock(clock=header.stamp))
        self._info.publish(info)
        self._colour.publish(colour)
        self._depth.publish(depth)
        return header

    def flush(self) -> None:
        """Wait until subscribers have the last frame, which would be lost if the process ended now."""
        for publisher in (self._colour, self._depth):
            publisher.wait_for_all_acked(Duration(seconds=4))
