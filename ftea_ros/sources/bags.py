"""rosbag2 (MCAP or SQLite) and ROS 1 bags, with no ROS. Decoding and pairing are the node's own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame, Intrinsics
from ftea_ros.sources.bag_topics import IMAGES, INFO, choose_topics
from ftea_ros.sources.images import check_alignment, decode_frame, intrinsics_of
from ftea_ros.sources.pairing import MAX_GAP, Pairer, nanoseconds

_SUFFIXES = (".bag", ".mcap", ".db3")


def is_bag(path: Path) -> bool:
    return path.suffix.casefold() in _SUFFIXES if path.is_file() else (path / "metadata.yaml").is_file()


@dataclass(frozen=True)
class BagFrame:
    name: str  # the colour stamp in nanoseconds
    frame: Callable[[], Frame]


class Bag:
    """Iterating streams the pairs in the order of recording. `unpaired` then counts the colour images left over."""

    def __init__(
        self, path: Path, intrinsics: Intrinsics | None = None, colour: str | None = None, depth: str | None = None
    ) -> None:
        self.path, self.unpaired = path, 0
        with self._open() as reader:
            firsts = {}
            for name, topic in reader.topics.items():
                if topic.msgtype in (*IMAGES, INFO):
                    for connection, _, raw in reader.messages(topic.connections):
                        firsts[name] = _message(reader, connection, raw)
                        break
            self._roles = choose_topics(firsts, colour, depth)
            self._count = reader.topics[self._roles["colour"]].msgcount
        if intrinsics:
            self._roles.pop("info", None)
        elif "info" not in self._roles:
            raise InputError(f"{path} has no camera_info for {self._roles['colour']}. Give --intrinsics FX FY CX CY.")
        # The first camera_info also serves the frames that were recorded before it.
        self._infos = {role: firsts[topic] for role, topic in self._roles.items() if role.endswith("info")}
        if intrinsics:
            k = intrinsics.fx, 0, intrinsics.cx, 0, intrinsics.fy, intrinsics.cy
            whole = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
            self._infos["info"] = SimpleNamespace(k=k, width=0, height=0, roi=whole)
        info = self._infos["info"]
        if info.width:  # before pairing, since unaligned streams are often unsynchronised too
            check_alignment(
                intrinsics_of(info, info.width, info.height), self._infos.get("depth_info"), info.width, info.height
            )

    def __len__(self) -> int:
        """The colour images, of which some may have no depth."""
        return self._count

    def __iter__(self) -> Iterator[BagFrame]:
        pairer, infos, paired, last, rewinds = Pairer[Any](MAX_GAP), dict(self._infos), 0, -1, 0
        with self._open() as reader:
            for connection, _, raw in reader.messages(
                [c for c in reader.connections if c.topic in self._roles.values()]
            ):
                message = _message(reader, connection, raw)
                for role in (role for role, topic in self._roles.items() if topic == connection.topic):
                    if role in infos:
                        infos[role] = message
                    elif pair := pairer.add(role, nanoseconds(message), message):
                        stamp = nanoseconds(pair[0])
                        rewinds, last, paired = rewinds + (stamp <= last), stamp, paired + 1
                        name = f"{stamp}_{rewinds}" if rewinds else str(stamp)  # stamps repeat if a simulation restarts
                        yield BagFrame(name, partial(decode_frame, *pair, infos["info"], infos.get("depth_info")))
        self.unpaired = self._count - paired
        if not paired:
            raise InputError(
                f"{self.path} has no pair: its last colour and depth stamps are {pairer.gap / 1e6:.0f} ms apart. "
                "Record with the driver's synchronisation on."
            )

    @contextlib.contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader([self.path], default_typestore=get_typestore(Stores.LATEST)) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # each container and compression fails with types of its own
            raise InputError(
                f"{self.path} cannot be read: {error!r}. If the recording was cut off, repair it with "
                "`mcap recover`, `ros2 bag reindex` or `rosbag reindex`."
            ) from error


def _message(reader: AnyReader, connection: Any, raw: bytes) -> Any:
    message: Any = reader.deserialize(raw, connection.msgtype)
    return SimpleNamespace(k=message.K, **vars(message)) if hasattr(message, "K") else message  # ROS 1's spelling
