"""The node's inputs: subscriptions that suit the camera, and the captures that they yield."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.ros.capture import Capture, steady_clock
from ftea_ros.ros.clouds import decode_cloud
from ftea_ros.ros.companions import Companions
from ftea_ros.ros.pace import RateCap
from ftea_ros.ros.pairing import live_pairer
from ftea_ros.ros.profiles import clogged
from ftea_ros.ros.settings import Settings
from ftea_ros.sources.images import decode_frame
from ftea_ros.sources.pairing import nanoseconds

TOPICS = {
    "colour": "color/image_raw",
    "depth": "depth/image_raw",
    "info": "color/camera_info",
    "depth_info": "depth/camera_info",
}
_IMAGES = frozenset({"colour", "depth", "points"})
PATIENCE = 3.0  # seconds without a pair before that is a fault


def info_topic(node: Node, image: str, info: str) -> str:
    """A CameraInfo topic follows its images when they are remapped, unless it is remapped itself."""
    topic = node.resolve_topic_name(TOPICS[info])
    if topic == node.resolve_topic_name(TOPICS[info], only_expand=True):
        return f"{node.resolve_topic_name(TOPICS[image]).rpartition('/')[0]}/camera_info"
    return topic


def input_topics(node: Node, settings: Settings) -> dict[str, tuple[str, type]]:
    """The full name and type of each input."""
    topics: dict[str, tuple[str, type]] = {}
    if settings.use_ignore_topic:
        topics["mask"] = node.resolve_topic_name("ignore_mask"), Image
    if settings.use_points:
        if not find_spec("sensor_msgs_py"):
            raise InputError("use_points needs sensor_msgs_py: apt install ros-$ROS_DISTRO-sensor-msgs-py")
        return {**topics, "points": (node.resolve_topic_name("points"), PointCloud2)}
    for image, info, transport in (
        ("colour", "info", settings.color_transport),
        ("depth", "depth_info", settings.depth_transport),
    ):
        base = node.resolve_topic_name(TOPICS[image])
        topics[image] = (base, Image) if transport == "raw" else (f"{base}/{transport}", CompressedImage)
        topics[info] = info_topic(node, image, info), CameraInfo
    return topics


class Camera:
    """On demand, it subscribes to the images only while `demand` says that a call is waiting."""

    def __init__(
        self, node: Node, settings: Settings, companions: Companions, deliver: Callable[[Capture], None]
    ) -> None:
        self._node, self._companions, self._deliver = node, companions, deliver
        self._topics = topics = input_topics(node, settings)
        self._max_gap, self._pairer = settings.max_pair_gap, live_pairer(settings.max_pair_gap)
        self._cap, self._wanted = RateCap(node, lambda: node.get_parameter_or("max_rate").value), False
        self._pair: tuple[Any, Any] | None = None  # held only while a camera_info is awaited
        self._infos: dict[str, CameraInfo] = {}
        self._subscriptions: dict[str, Subscription] = {}
        self._heard = dict.fromkeys([*topics, "pairs", "frames"], time.monotonic())
        self._first_pair = float("inf")
        self.counts: Counter[str] = Counter()
        self._tend()
        self._timer = node.create_timer(0.25, self._tend, clock=steady_clock())

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._cap.close()
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    @property
    def asleep(self) -> bool:
        return bool(self._node.get_parameter_or("on_demand").value) and not self._wanted

    def demand(self, wanted: bool) -> None:
        """Say whether a call waits for a frame."""
        if wanted == self._wanted:
            return
        if wanted and (self.asleep or self._cap.shut):  # what came before the call is not fresh
            for name in self._subscriptions.keys() & _IMAGES:
                self._node.destroy_subscription(self._subscriptions.pop(name))
            self._pairer, self._pair = live_pairer(self._max_gap), None
            self._companions.forget()
            self._cap.open()
        self._wanted = wanted
        self._tend()

    def fault(self) -> str | None:
        """Why no frames are coming, if none are."""
        if self.asleep:
            absent = [
                t for name, (t, _) in self._topics.items() if name in _IMAGES and not self._node.count_publishers(t)
            ]
            return f"{absent[0]} has no publisher. Start the camera, or run `ftea doctor`." if absent else None
        now = time.monotonic()
        quiet = {name for name, heard in self._heard.items() if now - max(heard, self._cap.opens) > PATIENCE}
        return self.why_no_frame(quiet) if "frames" in quiet else None

    def why_no_frame(self, quiet: set[str] | None = None) -> str | None:
        """The cause, given the inputs that are quiet: by default, those that have been for a second."""
        if quiet is None:
            quiet = {name for name, heard in self._heard.items() if time.monotonic() - heard > 1}
        if "pairs" not in quiet and self._companions.lack:
            return f"No frames: {self._companions.lack}"
        silent = [
            topic for name, (topic, _) in self._topics.items() if name in quiet - {"depth_info", "mask", *self._infos}
        ]
        if silent:
            causes = [
                f"{topic} {'is silent' if self._node.count_publishers(topic) else 'has no publisher'}"
                for topic in silent
            ]
            fix = clogged() or "Start the camera, or let `ftea doctor` find its topics."
            return f"No frames: {', '.join(causes)}. {fix}"
        if self._pairer.gap <= self._pairer.allowed:
            return None
        return (
            f"No frames: colour and depth stamps are {self._pairer.gap / 1e6:.0f} ms apart, but a pair needs "
            f"{self._pairer.allowed / 1e6:.0f} ms or less. Turn on the driver's synchronisation."
        )

    def _tend(self) -> None:
        if self.asleep:
            self._cap.open()
        for name, (topic, kind) in self._topics.items():
            # What may be sent only once is listened for even while asleep, until it has come.
            needed = not self.asleep or (name not in _IMAGES and not self.counts[name])
            wanted = self._matching_qos(name, topic) if needed else None
            if name in self._subscriptions and self._subscriptions[name].qos_profile != wanted:
                self._node.destroy_subscription(self._subscriptions.pop(name))
            if wanted and name not in self._subscriptions:
                receive = partial(self._receive, name)
                self._subscriptions[name] = self._node.create_subscription(
                    kind, topic, receive, wanted, callback_group=None if name == "mask" else self._cap
                )
        self._release()

    def _matching_qos(self, name: str, topic: str) -> QoSProfile:
        """Reliable hears nothing from a best-effort camera, and best effort loses most large images."""
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
        lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = name not in _IMAGES and {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return QoSProfile(
            depth=2,
            reliability=ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _receive(self, name: str, message: Any) -> None:
        self._count(name)
        if name == "points":
            self._send(message.header, partial(decode_cloud, message))
        elif name == "mask":
            self._companions.add_mask(message)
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

    def _send(self, header: Header, decode: Callable[..., Frame]) -> None:
        self._count("pairs")
        self._companions.offer(Capture(header, decode, time.monotonic()), self._pass_on)

    def _pass_on(self, capture: Capture) -> None:
        if not (self._cap.shut or self.asleep):
            self._count("frames")
            self._deliver(capture)
            if not self._wanted:
                self._cap.count_frame()

    def _count(self, name: str) -> None:
        self.counts[name] += 1
        self._heard[name] = time.monotonic()
