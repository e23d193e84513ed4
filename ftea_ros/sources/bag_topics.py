"""Which of a bag's topics are the camera, judged by each one's first message."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ftea_ros.errors import InputError
from ftea_ros.sources.cameras import PRESETS
from ftea_ros.sources.images import LABELS
from ftea_ros.sources.reading import Reading

IMAGES, INFO = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"), "sensor_msgs/msg/CameraInfo"
_OURS = re.compile(r"/ftea/(labels|overlay)|/seg_(label|label_refined|image)$")


def choose_topics(firsts: Mapping[str, Any], reading: Reading) -> dict[str, str]:
    """The topics of "colour" and "depth" and, where there are such, of "info", "depth_info", "labels" and "ignore"."""
    colour, depth, ignore = reading.colour, reading.depth, None if reading.ignore_file else reading.ignore
    images = {topic: _kind(topic, message) for topic, message in firsts.items() if not hasattr(message, "k")}
    # Our own outputs are no camera, and a compressed copy adds nothing to a raw topic.
    inputs = {
        topic: kind
        for topic, kind in images.items()
        if not _OURS.search(topic)
        and topic not in (ignore, reading.labels)
        and (_base(topic) == topic or _base(topic) not in images)
    }
    colours, greys, depths, labels = (
        [topic for topic in inputs if inputs[topic] == kind] for kind in ("colour", "grey", "depth", "labels")
    )
    colour = _one("--color", colour, colours or greys, images)
    aligned = [topic for topic in depths if _is_preset(_base(colour), _base(topic))]
    # A RealSense's unaligned depth may be named as another driver's aligned depth is; its aligned one is longer.
    roles = {"colour": colour, "depth": _one("--depth", depth, [max(aligned, key=len)] if aligned else depths, images)}
    if reading.labelled and (reading.labels or labels):
        roles["labels"] = _one("--labels", reading.labels, labels, images)
    if ignore:
        roles["ignore"] = _one("--ignore", ignore, [], images)
    folders = {PurePosixPath(_base(topic)).parent for topic in images}
    for image, role in (("colour", "info"), ("depth", "depth_info")):
        folder, infos = PurePosixPath(_base(roles[image])).parent, [t for t in firsts if t not in images]
        beside = [topic for topic in infos if PurePosixPath(topic).parent == folder]
        nearby = [
            t
            for t in infos
            if PurePosixPath(t).parent.parent == folder.parent and PurePosixPath(t).parent not in folders
        ]
        if len(found := beside or nearby) == 1:
            roles[role] = found[0]
    return roles


def _kind(topic: str, message: Any) -> str:
    form = (message.format if hasattr(message, "format") else message.encoding).lower()
    # Labels and infrared have the encodings of depth and of a grey camera, so only their names tell.
    name = "/".join(_base(topic).casefold().split("/")[-2:])
    if form.startswith((*LABELS, "png")) and not re.search("depth[^/]*$|depth/image", name):
        if re.search(r"label|segment|instance|annotation|truth|(\b|_)gt(\b|_)", name):
            return "labels"
        if re.search(r"mask|confidence|(\b|_)ir(\b|_)", name):
            return "other"
    if form.startswith(("16uc1", "32fc1", "mono16")) or "compresseddepth" in form:
        return "depth"
    return "grey" if form.startswith(("mono8", "8uc1")) else "colour"


def _base(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def _is_preset(colour: str, depth: str) -> bool:
    return any(
        colour.endswith(f"/{preset.colour}") and depth == colour.removesuffix(preset.colour) + preset.depth
        for preset in PRESETS.values()
    )


def _one(option: str, given: str | None, found: list[str], images: Mapping[str, str]) -> str:
    given = given and f"/{given.lstrip('/')}"
    if given in images or (given is None and len(found) == 1):
        return given or found[0]
    problem = f"has no images on {given}" if given else f"has {len(found)} topics that could be the {option[2:]} images"
    choices = found if len(found) > 1 else images
    raise InputError(f"The bag {problem}. Give {option}, from: {', '.join(choices) or 'none'}.")
