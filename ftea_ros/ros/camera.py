"""The node's inputs: subscriptions that suit the camera, and the pairs that they yield."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, Image

from ftea_ros.sources.pairing import Pairer

INPUTS = {
    "colour": ("color/image_raw", Image),
    "depth": ("depth/image_raw", Image),
    "info": ("color/camera_info", CameraInfo),
    "depth_info": ("depth/camera_info", CameraInfo),
}
_PATIENCE = 3.0  # seconds without a pair before that is a fault


def steady_clock() -> Clock:
    """For timers that must tick even while simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class Capture(NamedTuple):
    """One frame's messages, not yet decoded."""

    colour: Image
    depth: Image
    info: CameraInfo
    depth_info: CameraInfo | None


class Camera:
    def __init__(self, node: Node, max_gap: float, deliver: Callable[[Capture], None]) -> None:
        self._node, self._deliver = node, deliver
        self._pairer: Pairer[Image] = Pairer(max_gap)
        self._pair: tuple[Image, Image] | None = None  # held only until the first camera_info
        self._infos: dict[str, CameraInfo] = {}
        self._subscriptions: dict[str, Subscription] = {}
        self._heard = dict.fromkeys([*INPUTS, "pairs"], time.monotonic())
        self.counts: Counter[str] = Counter()
        self._match_publishers()
        self._timer = node.create_timer(0.25, self._match_publishers, clock=steady_clock())

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def fault(self) -> str | None:
        """Why no frames are coming, if none are."""
        quiet = {name for name, heard in self._heard.items() if time.monotonic() - heard > _PATIENCE}
        if "pairs" not in quiet:
            return None
        silent = [name for name in ("colour", "depth") if name in quiet] + ["info"] * ("info" not in self._infos)
        if silent:
            topics = [self._subscriptions[name].topic_name for name in silent]
            causes = [
                f"{topic} {'is silent' if self._node.count_publishers(topic) else 'has no publisher'}"
                for topic in topics
            ]
            return f"No frames: {', '.join(causes)}. Start the camera, or remap these topics to its own."
        if self._pairer.gap is None or self._pairer.gap <= self._pairer.allowed:
            return None
        return (
            f"No frames: colour and depth stamps are {self._pairer.gap * 1000:.0f} ms apart, but a pair needs "
            f"{self._pairer.allowed * 1000:.0f} ms or less. Turn on the driver's synchronisation."
        )

    def _match_publishers(self) -> None:
        """Reliable hears nothing from a best-effort camera, and best effort loses most large images."""
        for name, (topic, kind) in INPUTS.items():
            publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
            offers = [publisher.qos_profile for publisher in publishers]
            lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
            latched = kind is CameraInfo and {offer.durability for offer in offers} == {
                DurabilityPolicy.TRANSIENT_LOCAL
            }
            wanted = QoSProfile(
                depth=2,
                reliability=ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            if name in self._subscriptions:
                if self._subscriptions[name].qos_profile == wanted:
                    continue
                self._node.destroy_subscription(self._subscriptions[name])
            self._subscriptions[name] = self._node.create_subscription(
                kind, topic, partial(self._receive, name), wanted
            )

    def _receive(self, name: str, message: Any) -> None:
        self._count(name)
        if isinstance(message, CameraInfo):
            self._infos[name] = message
        else:
            stamp = message.header.stamp
            self._pair = self._pairer.add(name, stamp.sec * 10**9 + stamp.nanosec, message) or self._pair
        if self._pair and "info" in self._infos:
            self._count("pairs")
            self._deliver(Capture(*self._pair, self._infos["info"], self._infos.get("depth_info")))
            self._pair = None

    def _count(self, name: str) -> None:
        self.counts[name] += 1
        self._heard[name] = time.monotonic()
