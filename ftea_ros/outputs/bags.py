"""Writing a rosbag2 in MCAP, with the messages' definitions inside. It needs no ROS."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ftea_ros.frame import Frame
from ftea_ros.outputs.messages import camera_messages, header_message, image_message
from ftea_ros.sources.samples import OPTICAL_FRAME

DEFINITIONS = Path(__file__).with_name("definitions")  # copies of msg/, which an install without ROS lacks
_PERIOD = 10**9 // 30


def bag_files(name: str) -> tuple[str, str]:
    return f"{name}/metadata.yaml", f"{name}/{name}.mcap"


@cache
def _types() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"ftea_ros/msg/{path.stem}"))
    return store


def make(kind: str, /, **fields: Any) -> Any:
    """A message of rosbags, which has no defaults of its own."""
    name = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    if "data" in fields:
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
    defaults = {field: _default(*form) for field, form in _types().fielddefs[name][1] if field not in fields}
    if name.endswith("Quaternion") and "w" in defaults:
        defaults["w"] = 1.0
    return _types().types[name](**fields, **defaults)


def _default(node: Nodetype, about: Any) -> Any:
    if node == Nodetype.NAME:
        return make(about)
    if node == Nodetype.BASE:
        return "" if about[0] == "string" else 0
    (inner, element), length = about
    return np.zeros(length * (node == Nodetype.ARRAY), element[0]) if inner == Nodetype.BASE else []


class BagWriter:
    def __init__(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            path.rmdir()  # rosbags wants to make the folder itself
        if path.exists():
            raise FileExistsError(f"{path} holds files that are not ours. Move them, or choose another --out.")
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Any] = {}
        self._time = self._offset = 0

    def write(self, stamp: int, messages: dict[str, Any]) -> None:
        """One frame's messages, by topic. Where stamps jump back, the time of recording goes on."""
        if stamp + self._offset < self._time:
            self._offset = self._time + _PERIOD - stamp
        self._time = stamp + self._offset
        for topic, message in messages.items():
            kind = message.__msgtype__
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(topic, kind, typestore=_types())
            self._writer.write(self._connections[topic], self._time, _types().serialize_cdr(message, kind))

    def close(self) -> None:
        self._writer.close()


def write_sequence(path: Path, frames: Iterable[tuple[Frame, np.ndarray]]) -> None:
    """Labelled frames as a 30 Hz camera's bag."""
    topics = [f"/camera/{name}" for name in ("color/image_raw", "depth/image_raw", "color/camera_info", "labels")]
    with contextlib.closing(BagWriter(path)) as bag:
        for index, (frame, labels) in enumerate(frames):
            header = header_message(make, stamp := 10**9 + index * _PERIOD, OPTICAL_FRAME)
            truth = image_message(make, header, labels.astype(np.uint16), "mono16")
            bag.write(stamp, dict(zip(topics, (*camera_messages(make, header, frame), truth), strict=True)))
