"""rclpy's classes for the messages that `outputs.messages` lays out."""

from __future__ import annotations

import array
import importlib
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from std_msgs.msg import Header

from ftea_ros.adaptation.status import Status
from ftea_ros.outputs import messages


@cache
def _class(kind: str) -> type:
    package, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def make(kind: str, /, **fields: Any) -> Any:
    # Any other type than array.array is checked item by item, which takes longer than segmenting.
    for name, code in (("data", "B"), ("d", "d")):
        if name in fields:
            fields[name] = array.array(code, fields[name])
    return _class(kind)(**fields)


image_message, camera_messages = partial(messages.image_message, make), partial(messages.camera_messages, make)


def adaptation_message(header: Header, status: Status, segment_ms: float, adapt_ms: float) -> Any:
    return make("ftea_ros/AdaptationStatus", header=header, segment_ms=segment_ms, adapt_ms=adapt_ms, **asdict(status))
