"""A subscriber that watches the node, for `ftea demo`."""

from __future__ import annotations

import time

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from ftea_ros.msg import AdaptationStatus, InstanceArray
from ftea_ros.sources.images import decode_colour


class Monitor(Node):
    def __init__(self) -> None:
        super().__init__("ftea_monitor")
        self.arrivals: list[float] = []
        self.objects, self.status = 0, AdaptationStatus()
        self.picture: np.ndarray | None = None
        self.create_subscription(InstanceArray, "ftea/instances", self._on_instances, 10)
        self.create_subscription(AdaptationStatus, "ftea/adaptation", self._on_status, 1)
        self.create_subscription(Image, "ftea/overlay", self._on_overlay, 1)

    def summary(self) -> str:
        if len(self.arrivals) < 2:
            return "Waiting for the node's first masks"
        rate, status = (len(self.arrivals) - 1) / (self.arrivals[-1] - self.arrivals[0]), self.status
        return (
            f"{len(self.arrivals)} frames at {rate:.1f} Hz, {status.segment_ms:.0f} ms each | {self.objects} objects | "
            f"{status.recipe}: {status.steps} updates, NEO {status.neo:.3f}, CKD {status.ckd:.3f}"
        )

    def _on_instances(self, message: InstanceArray) -> None:
        self.arrivals.append(time.monotonic())
        self.objects = len(message.instances)

    def _on_status(self, message: AdaptationStatus) -> None:
        self.status = message

    def _on_overlay(self, message: Image) -> None:
        self.picture = decode_colour(message)
