"""The node's inputs: subscriptions that suit the camera, and the captures that they yield."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.ros.clouds import decode_cloud
from ftea_ros.ros.pairing import live_pairer
from ftea_ros.ros.parameters import Settings
from ftea_ros.sources.images import decode_frame
from ftea_ros.sources.pairing import nanoseconds

TOPICS = {
    "colour": "color/image_raw",
    "depth": "depth/image_raw",
    "info": "color/camera_info",
    "depth_info": "depth/camera_info",
}
PATIENCE = 3.0  # seconds without a pair before that is a fault


def steady_clock() -> Clock:
    """For timers that must tick even while simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class Capture(NamedTuple):
    """One frame's messages. They are decoded only if the frame's turn comes."""

    header: Header
    decode: Callable[[], Frame]
    arrived: float  # on the monotonic clock


def info_topic(node: Node, image: str, info: str) -> str:
    """A CameraInfo topic follows its images when they are remapped, unless it is remapped itself."""
    topic = node.resolve_topic_name(TOPICS[info])
    if topic == node.resolve_topic_name(TOPICS[info], only_expand=True):
        return f"{node.resolve_topic_name(TOPICS[image]).rpartition('/')[0]}/camera_info"
    return topic


def input_topics(node: Node, settings: Settings) -> dict[str, tuple[str, type]]:
    """The full name and type of each input."""
    if settings.use_points:
        if not find_spec("sensor_msgs_py"):
            raise InputError("use_points needs sensor_msgs_py: apt install ros-$ROS_DISTRO-sensor-msgs-py")
        return {"points": (node.resolve_topic_name("points"), PointCloud2)}
    topics: dict[str, tuple[str, type]] = {}
    for image, info, transport in (
        ("colour", "info", settings.color_transport),
        ("depth", "depth_info", settings.depth_transport),
    ):
        base = node.resolve_topic_name(TOPICS[image])
        topics[image] = (base, Image) if transport == "raw" else (f"{base}/{transport}", CompressedImage)
        topics[info] = info_topic(node, image, info), CameraInfo
    return topics


class Camera:
    def __init__(
        self, node: Node, topics: dict[str, tuple[str, type]], max_gap: float, deliver: Callable[[Capture], None]
    ) -> None:
        self._node, self._topics, self._deliver, self._pairer = node, topics, deliver, live_pairer(max_gap)
        self._pair: tuple[Any, Any] | None = None  # held only while a camera_info is awaited
        self._infos: dict[str, CameraInfo] = {}
        self._subscriptions: dict[str, Subscription] = {}
        self._heard = dict.fromkeys([*topics, "pairs"], time.monotonic())
        self._first_pair = float("inf")
        self.counts: Counter[str] = Counter()
        self._tend()
        self._timer = node.create_timer(0.25, self._tend, clock=steady_clock())

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def fault(self) -> str | None:
        """Why no frames are coming, if none are."""
        quiet = {name for name, heard in self._heard.items() if time.monotonic() - heard > PATIENCE}
        if "pairs" not in quiet:
            return None
        silent = [topic for name, (topic, _) in self._topics.items() if name in quiet - {"depth_info", *self._infos}]
        if silent:
            causes = [
                f"{topic} {'is silent' if self._node.count_publishers(topic) else 'has no publisher'}"
                for topic in silent
            ]
            return f"No frames: {', '.join(causes)}. Start the camera, or let `ftea doctor` find its topics."
        if self._pairer.gap <= self._pairer.allowed:
            return None
        return (
            f"No frames: colour and depth stamps are {self._pairer.gap / 1e6:.0f} ms apart, but a pair needs "
            f"{self._pairer.allowed / 1e6:.0f} ms or less. Turn on the driver's synchronisation."
        )

    def _tend(self) -> None:
        for name, (topic, kind) in self._topics.items():
            wanted = self._matching_qos(topic, kind)
            if name in self._subscriptions:
                if self._subscriptions[name].qos_profile == wanted:
                    continue
                self._node.destroy_subscription(self._subscriptions[name])
            self._subscriptions[name] = self._node.create_subscription(
                kind, topic, partial(self._receive, name), wanted
            )
        self._release()

    def _matching_qos(self, topic: str, kind: type) -> QoSProfile:
        """Reliable hears nothing from a best-effort camera, and best effort loses most large images."""
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
        lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = kind is CameraInfo and {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return QoSProfile(
            depth=2,
            reliability=ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _receive(self, name: str, message: Any) -> None:
        self._count(name)
        if name == "points":
            self._send(message.header, partial(decode_cloud, message))
        elif isinstance(message, CameraInfo):
            self._infos[name] = message
        else:
            self._pair = self._pairer.add(name, nanoseconds(message), message) or self._pair
        self._release()

    def _release(self) -> None:
        if not self._pair or "info" not in self._infos:
            return
        # Only the depth camera's info can show that the first frames are unaligned, so it gets a moment to come.
        self._first_pair = min(self._first_pair, time.monotonic())
        early = "depth_info" not in self._infos and time.monotonic() < self._first_pair + 1
        if not (early and self._node.count_publishers(self._topics["depth_info"][0])):
            (colour, depth), self._pair = self._pair, None
            self._send(
                colour.header, partial(decode_frame, colour, depth, self._infos["info"], self._infos.get("depth_info"))
            )

    def _send(self, header: Header, decode: Callable[[], Frame]) -> None:
        self._count("pairs")
        self._deliver(Capture(header, decode, time.monotonic()))

    def _count(self, name: str) -> None:
        self.counts[name] += 1
        self._heard[name] = time.monotonic()
