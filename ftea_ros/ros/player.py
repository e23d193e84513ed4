"""Stored frames, published as a camera driver would."""

from __future__ import annotations

import time

from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ftea_ros.frame import Frame
from ftea_ros.ros.camera import TOPICS, info_topic
from ftea_ros.ros.images import camera_messages


class Player(Node):
    def __init__(self, rate: float) -> None:
        super().__init__("ftea_player")
        self._period, self._due = 1 / rate, 0.0
        self._colour, self._depth = (self.create_publisher(Image, TOPICS[name], 5) for name in ("colour", "depth"))
        self._info = self.create_publisher(CameraInfo, info_topic(self, "colour", "info"), 5)

    def wait_for_subscriber(self) -> None:
        while not self._colour.get_subscription_count():
            time.sleep(0.05)
        # A viewer may be found seconds before the node is, and only the node wants depth too.
        deadline = time.monotonic() + 5
        while not self._depth.get_subscription_count() and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(2)  # discovery reaches other subscribers, and their side of each match, a little later

    def play(self, frame: Frame) -> None:
        """Publish when the frame is due, stamped with that time."""
        header = Header(frame_id="camera_color_optical_frame")
        colour, depth, info = camera_messages(header, frame)
        time.sleep(max(0.0, self._due - time.monotonic()))
        self._due = max(self._due + self._period, time.monotonic() + self._period / 2)
        header.stamp = self.get_clock().now().to_msg()
        self._info.publish(info)
        self._colour.publish(colour)
        self._depth.publish(depth)

    def flush(self) -> None:
        """Wait until subscribers have the last frame, which would be lost if the process ended now."""
        for publisher in (self._colour, self._depth):
            publisher.wait_for_all_acked(Duration(seconds=4))
