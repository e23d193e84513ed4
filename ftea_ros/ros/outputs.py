"""The topics that carry a frame's results. Outputs are reliable and volatile."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ftea_ros.frame import Frame
from ftea_ros.grouping.support import support_plane
from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.ros.images import image_message
from ftea_ros.ros.messages import instances_message
from ftea_ros.ros.visuals import cloud_message, markers_message
from ftea_ros.segmenter import Segmentation


class Messages:
    """One frame's messages, each made at most once and only when asked for."""

    def __init__(self, header: Header, frame: Frame, result: Segmentation) -> None:
        self.header, self.frame, self.result = header, frame, result

    @cached_property
    def labels(self) -> Image:
        return image_message(self.header, self.result.labels, "mono16")

    @cached_property
    def instances(self) -> InstanceArray:
        return instances_message(self.header, self.result.instances, support_plane(self.frame, self.result.labels))

    @cached_property
    def overlay(self) -> Image:
        return image_message(self.header, draw_overlay(self.frame.rgb, self.result.labels), "rgb8")

    @cached_property
    def numbered(self) -> Image:
        """As the UCN node has them: bytes that count the objects from 1."""
        ids = [instance.id for instance in self.result.instances]
        numbers = np.zeros(max(ids, default=0) + 1, np.uint8)
        numbers[ids[:255]] = np.arange(1, len(ids[:255]) + 1)
        return image_message(self.header, numbers[self.result.labels], "mono8")


Output = tuple[type, Callable[[Messages], Any]]
ALWAYS: dict[str, Output] = {
    "~/labels": (Image, lambda made: made.labels),
    "~/instances": (InstanceArray, lambda made: made.instances),
}
WHILE_SUBSCRIBED: dict[str, Output] = {
    "~/overlay": (Image, lambda made: made.overlay),
    "~/cloud": (PointCloud2, lambda made: cloud_message(made.header, made.frame, made.result)),
    "~/markers": (MarkerArray, lambda made: markers_message(made.instances)),
}
UCN: dict[str, Output] = {
    "seg_label": (Image, lambda made: made.numbered),
    "seg_label_refined": (Image, lambda made: made.numbered),
    "seg_image": (Image, lambda made: made.overlay),
}


class Outputs:
    def __init__(self, node: Node, ucn_topics: bool) -> None:
        self._node = node
        self._publishers = [
            (node.create_publisher(kind, topic, 5 if topic in ALWAYS else 1), make, topic in ALWAYS)
            for topic, (kind, make) in {**ALWAYS, **WHILE_SUBSCRIBED, **(UCN if ucn_topics else {})}.items()
        ]

    def publish(self, made: Messages) -> None:
        for publisher, make, always in self._publishers:
            if always or publisher.get_subscription_count():
                publisher.publish(make(made))

    def close(self) -> None:
        for publisher, _, _ in self._publishers:
            self._node.destroy_publisher(publisher)
