"""The messages of a rosbag2 or a ROS 1 bag, in one file or many, whole or cut off. It needs no ROS."""

from __future__ import annotations

import contextlib
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import zstandard
from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from ruamel.yaml import YAML, YAMLError

from ftea_ros.errors import InputError
from ftea_ros.sources.folders import has_picture_folders, natural_order
from ftea_ros.sources.salvage import MCAP, ROS1, SQLITE, Channel, Record, Salvage, has_log

_NAME = re.compile(r"[^.].*\.(bag(\.active)?|(?P<rosbag2>mcap|db3)(\.zstd)?)", re.IGNORECASE)
_READERS: dict[bytes, Any] = {MCAP: McapReader, ROS1: rosbag1.Reader, SQLITE: Sqlite3Reader}
_ZSTD = b"\x28\xb5\x2f\xfd"


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file() and bool(_NAME.fullmatch(path.name))
    # A recorder that lost power wrote no metadata, and a frame folder may hold a stray recording or metadata.
    signs = bool(_rosbag2_files(path)), (path / "metadata.yaml").is_file()
    return all(signs) if has_picture_folders(path) else signs[0]


def _rosbag2_files(folder: Path) -> list[Path]:
    files = {file for file in folder.iterdir() if (name := _NAME.fullmatch(file.name)) and name["rosbag2"]}
    # A file is deleted once it has been compressed, so where both are there, the compressed one is unfinished.
    return sorted((file for file in files if file.with_suffix("") not in files), key=lambda f: natural_order(f.name))


class Recording:
    """`counts` has each channel's messages, and `losses` says in sentences what could not be read."""

    def __init__(self, path: Path) -> None:
        self.losses: list[str] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="ftea_")
        self._parts: list[tuple[Path, bytes, bool]] = []  # each file, its format, and whether it has its index
        self.counts: Counter[Channel] = Counter()
        files, promised = self._listed(path) if path.is_dir() else ([path], 0)
        for file in files:
            self._add(file)
        if not self.counts.total():
            raise InputError(" ".join([f"{path} holds no message that can be read.", *self.losses]))
        if promised > self.counts.total():
            self.losses.append(f"{promised - self.counts.total()} of its {promised} messages were lost.")

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, time of recording and message, in that order. One that is garbled comes as an `InputError`."""
        for file, magic, indexed in self._parts:
            for channel, time, data in self._indexed(file, magic, topics) if indexed else Salvage(file, magic):
                if channel.topic in topics:
                    yield channel.topic, time, _decode(channel, data)

    def _listed(self, folder: Path) -> tuple[list[Path], int]:
        """The files, and the number of messages that the metadata promises."""
        found = _rosbag2_files(folder)
        try:
            about = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
            listed = [folder / Path(name).name for name in about["relative_file_paths"]]
            promised = about["message_count"]
        except (OSError, YAMLError, TypeError, KeyError):
            listed, promised = [], 0
        series = {re.sub(r"_\d+\..*", "", file.name) for file in listed or found}
        if len(series) > 1 and not listed:
            raise InputError(f"{folder} holds several bags. Name one of {', '.join(file.name for file in found)}.")
        later = [file for file in found if file not in listed and re.sub(r"_\d+\..*", "", file.name) in series]
        self.losses += [f"{file.name} is missing." for file in listed if not file.exists()]
        return [file for file in listed if file.exists()] + later, int(promised)

    def _add(self, original: Path) -> None:
        file, head = original, _head(original)
        if head.startswith(_ZSTD):
            file = Path(self._scratch.name, str(len(self._parts)))
            with zstandard.open(original) as packed, file.open("wb") as plain, contextlib.suppress(zstandard.ZstdError):
                shutil.copyfileobj(packed, plain)
            head = _head(file)
        magic = next((magic for magic in _READERS if head.startswith(magic)), None)
        if magic is None:
            self.losses.append(f"{original.name} is empty, or is no MCAP, SQLite or ROS 1 bag.")
            return
        if not has_log(file):
            with contextlib.suppress(Exception), _opened(file, magic) as reader:  # each format fails in its own way
                for connection in reader.connections:
                    self.counts[_channel(connection, magic)] += connection.msgcount
                self._parts.append((file, magic, True))
                return
        salvage = Salvage(file, magic)
        found = Counter(record.channel for record in salvage)
        self.counts += found
        self._parts.append((file, magic, False))
        self.losses.append(
            f"{original.name} was cut off. {found.total()} messages were recovered; "
            f"{salvage.unread:,} of its {file.stat().st_size:,} bytes were lost, and whatever was still to be written."
        )

    def _indexed(self, file: Path, magic: bytes, topics: Collection[str]) -> Iterator[Record]:
        try:
            with _opened(file, magic) as reader:
                if connections := [each for each in reader.connections if each.topic in topics]:
                    for connection, time, data in reader.messages(connections):
                        yield Record(_channel(connection, magic), time, data)
        except Exception as error:  # as above
            loss = f"{file.name} is damaged part of the way through ({error}); the rest is lost."
            if loss not in self.losses:
                self.losses.append(loss)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


@contextlib.contextmanager
def _opened(file: Path, magic: bytes) -> Iterator[Any]:
    reader = _READERS[magic](file)
    reader.open()
    with contextlib.closing(reader):
        yield reader


def _channel(connection: Any, magic: bytes) -> Channel:
    return Channel(connection.topic, connection.msgtype, connection.msgdef.data if magic == ROS1 else "")


@cache
def _types(channel: Channel | None) -> Typestore:
    """The standard types of ROS 2, or those that a ROS 1 channel carries."""
    if channel is None:
        return get_typestore(Stores.LATEST)
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(channel.definition, channel.kind))
    return store


def _decode(channel: Channel, data: bytes) -> Any:
    try:
        if channel.definition:
            message: Any = _types(channel).deserialize_ros1(data, channel.kind)
            return SimpleNamespace(k=message.K, **vars(message)) if hasattr(message, "K") else message
        if data[:4] == _ZSTD:
            data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        return _types(None).deserialize_cdr(data, channel.kind)
    except Exception as error:  # the generated readers fail with whatever the bytes lead them to
        return InputError(f"A message on {channel.topic} is garbled: {error!r}.")
