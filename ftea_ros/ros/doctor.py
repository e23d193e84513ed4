"""Looking at a camera from outside the node, with the node's own subscriptions and checks."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator
from typing import NamedTuple

from rclpy.node import Node

from ftea_ros.errors import InputError
from ftea_ros.ros.camera import PATIENCE, TOPICS, Camera
from ftea_ros.ros.capture import Capture
from ftea_ros.ros.companions import Companions
from ftea_ros.ros.process import listen
from ftea_ros.ros.settings import Settings
from ftea_ros.sources.cameras import PRESETS

_DISCOVERY = (2, 7)  # seconds to look: once a camera is found, and at the most
_KINDS = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class Candidate(NamedTuple):
    colour: str
    depth: str
    arguments: str  # of the launch file


def image_topics() -> dict[str, str]:
    """Each published image's base topic, and its transport: raw if there is one. The node's outputs are left out."""
    node, start, transports = Node("ftea_doctor"), time.monotonic(), dict[str, str]()
    while time.monotonic() < start + _DISCOVERY[not candidates(list(transports))]:
        listen(node)
        transports = _published_images(node)
    node.destroy_node()
    return transports


def _published_images(node: Node) -> dict[str, str]:
    topics = node.get_topic_names_and_types()
    names = [name for name, kinds in topics if _KINDS & set(kinds) and node.count_publishers(name)]
    transports = {}
    for name in sorted(names, reverse=True):  # so that raw comes last, and wins
        base, _, last = name.rpartition("/")
        if not (base.endswith("/ftea") or last.startswith("seg_")):
            transports.update({base: last} if last in ("compressed", "compressedDepth") else {name: "raw"})
    return transports


def candidates(topics: list[str]) -> list[Candidate]:
    """The cameras among these image topics: those that fit a preset under any namespace, else a guess by name."""
    found = {}
    for name, preset in sorted(
        PRESETS.items(), key=lambda item: len(item[1].depth)
    ):  # aligned depth is the longer name
        for topic in topics:
            root = topic.removesuffix(f"/{preset.colour}")
            if root != topic and f"{root}/{preset.depth}" in topics:
                where = "" if root == preset.root else f" camera_namespace:={shlex.quote(root or '/')}"
                found[topic] = Candidate(topic, f"{root}/{preset.depth}", f"camera:={name}{where}")
    if found:
        return list(found.values())
    depths = sorted(
        (topic for topic in topics if "depth" in topic),
        key=lambda topic: "align" not in topic and "regist" not in topic,
    )
    colours = sorted(set(topics) - set(depths), key=lambda topic: ("col" not in topic and "rgb" not in topic, topic))
    return [named(colours[0], depths[0])] if colours and depths else []


def named(colour: str, depth: str) -> Candidate:
    return Candidate(colour, depth, f"color:={shlex.quote(colour)} depth:={shlex.quote(depth)}")


def examine(candidate: Candidate, transports: dict[str, str]) -> Iterator[tuple[bool, str]]:
    """Listen for a few seconds. Each finding is whether all is well, and a sentence."""
    remaps = [f"{TOPICS['colour']}:={candidate.colour}", f"{TOPICS['depth']}:={candidate.depth}"]
    node = Node("ftea_doctor", cli_args=["--ros-args", "-r", remaps[0], "-r", remaps[1]])
    chosen = {
        "color_transport": transports.get(candidate.colour, "raw"),
        "depth_transport": transports.get(candidate.depth, "raw"),
    }
    settings = Settings(color_transport=chosen["color_transport"], depth_transport=chosen["depth_transport"])
    last: dict[str, Capture] = {}
    camera = Camera(node, settings, Companions(node, settings), lambda new: last.update(capture=new))
    deadline = time.monotonic() + PATIENCE + 0.5
    while time.monotonic() < deadline:
        listen(node)
    fault = camera.fault()
    node.destroy_node()
    if fault or not last:
        yield False, fault or "No pair of colour and depth came."
        return
    rates = ", ".join(
        f"{camera.counts[name] / (PATIENCE + 0.5):.0f} Hz {name}" for name in ("colour", "depth", "pairs")
    )
    try:
        frame = last["capture"].decode()
    except InputError as error:
        yield False, str(error)
        return
    yield True, f"{frame.shape[1]}x{frame.shape[0]}, {(frame.depth > 0).mean():.0%} with depth; {rates}."
    extras = "".join(f" {name}:={transport}" for name, transport in chosen.items() if transport != "raw")
    view = f" rviz:=true fixed_frame:={shlex.quote(frame_id)}" if (frame_id := last["capture"].header.frame_id) else ""
    yield True, f"Start with: ros2 launch ftea_ros ftea.launch.py {candidate.arguments}{extras}{view}"
