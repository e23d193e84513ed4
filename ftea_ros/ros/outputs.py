"""The topics that carry a frame's results. Outputs are reliable and volatile."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.messages import Messages

Output = tuple[type, Callable[[Messages], Any]]
ALWAYS: dict[str, Output] = {
    "~/labels": (Image, lambda made: made.labels),
    "~/instances": (InstanceArray, lambda made: made.instances),
}
WHILE_SUBSCRIBED: dict[str, Output] = {
    "~/overlay": (Image, lambda made: made.overlay),
    "~/cloud": (PointCloud2, lambda made: made.cloud),
    "~/markers": (MarkerArray, lambda made: made.markers),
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
