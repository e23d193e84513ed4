"""The whole messages in a bag file that has no index or no end, as a power loss leaves it.

rosbags needs both, so these readers walk each format from its start until it stops making sense.
"""

from __future__ import annotations

import bz2
import contextlib
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard

MCAP, ROS1, SQLITE = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n", b"SQLite format 3\0"
_MAX_RECORD = 2**30
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
_DAMAGE = EOFError, OSError, LookupError, RuntimeError, ValueError, struct.error, sqlite3.Error, zstandard.ZstdError


class Channel(NamedTuple):
    topic: str
    kind: str  # such as sensor_msgs/msg/Image
    definition: str = ""  # in a ROS 1 bag, whose types are not always the standard ones


class Record(NamedTuple):
    channel: Channel
    time: int  # of recording, in nanoseconds
    data: bytes


class Salvage:
    """Iterating gives the records. `unread` then holds the bytes of the file that came after them."""

    def __init__(self, path: Path, magic: bytes) -> None:
        self._path, self._magic, self.unread = path, magic, 0

    def __iter__(self) -> Iterator[Record]:
        size = self.unread = self._path.stat().st_size
        with contextlib.suppress(*_DAMAGE), self._path.open("rb") as file:
            if self._magic == SQLITE:
                for record in _sqlite(self._path):
                    self.unread = max(0, self.unread - len(record.data))
                    yield record
                return
            stream = _Stream(file, _written(file, size))
            file.seek(len(self._magic))
            for record in _mcap(stream, {}, {}) if self._magic == MCAP else _ros1(stream, {}):
                self.unread = size - file.tell()
                yield record


def _written(file: BinaryIO, end: int) -> int:
    """Where the data ends. After a power loss, a file may go on with zeros in place of what was never written."""
    while end:
        start = file.seek(max(0, end - 2**20))
        if length := len(file.read(end - start).rstrip(b"\0")):
            return end if end - start - length < 512 and end == file.seek(0, io.SEEK_END) else start + length
        end = start
    return 0


class _Stream:
    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._end = file, end

    @classmethod
    def of(cls, content: bytes) -> _Stream:
        return cls(io.BytesIO(content), len(content))

    @property
    def left(self) -> int:
        return self._end - self._file.tell()

    def take(self, count: int) -> bytes:
        if count > min(self.left, _MAX_RECORD):
            raise EOFError
        return self._file.read(count)

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def sized(self) -> bytes:
        return self.take(*self.numbers("<I"))

    def unpacked(self, size: int, compression: bytes) -> _Stream:
        """What can be had of a compressed chunk. One that was still open has no size yet."""
        return _Stream.of(_DECOMPRESSORS[compression]().decompress(self.take(min(size or self.left, self.left))))


def _mcap(stream: _Stream, kinds: dict[int, str], channels: dict[int, Channel]) -> Iterator[Record]:
    while stream.left:
        opcode, length = stream.numbers("<BQ")
        if opcode == 6:  # a chunk. A plain one's records simply follow.
            stream.take(28)
            compression, (size,) = stream.sized(), stream.numbers("<Q")
            if compression:
                yield from _mcap(stream.unpacked(size, compression), kinds, channels)
            continue
        body = _Stream.of(stream.take(length))
        if opcode == 3:
            (schema,) = body.numbers("<H")
            kinds[schema] = body.sized().decode()
        elif opcode == 4:
            channel, schema = body.numbers("<HH")
            channels[channel] = Channel(body.sized().decode(), kinds.get(schema, ""))
        elif opcode == 5:
            channel, _, time, _ = body.numbers("<HIQQ")
            yield Record(channels[channel], time, body.take(body.left))
        elif opcode == 0:
            raise EOFError


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    stream, fields = _Stream.of(header), {}
    while stream.left:
        name, _, value = stream.sized().partition(b"=")
        fields[name] = value
    return fields


def _ros1(stream: _Stream, channels: dict[bytes, Channel]) -> Iterator[Record]:
    while stream.left:
        fields, (size,) = _ros1_fields(stream.sized()), stream.numbers("<I")
        if fields[b"op"] == b"\5":  # a chunk. A plain one's records simply follow.
            if fields[b"compression"] != b"none":
                yield from _ros1(stream.unpacked(size, fields[b"compression"]), channels)
            continue
        body = stream.take(size)
        if fields[b"op"] == b"\7":
            about = _ros1_fields(body)
            kind, definition = about[b"type"].decode().replace("/", "/msg/"), about[b"message_definition"].decode()
            channels[fields[b"conn"]] = Channel("/" + fields[b"topic"].decode().lstrip("/"), kind, definition)
        elif fields[b"op"] == b"\2":
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            yield Record(channels[fields[b"conn"]], seconds * 10**9 + nanoseconds, body)


def has_log(path: Path) -> bool:
    """Whether a database's newest messages still lie in its write-ahead log, which rosbags would pass over."""
    return (log := Path(f"{path}-wal")).is_file() and log.stat().st_size > 0


def _sqlite(path: Path) -> Iterator[Record]:
    address = f"{path.resolve().as_uri()}?{'mode=ro' if has_log(path) else 'immutable=1'}"
    with contextlib.closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema=ON")  # without it, a file shorter than its header says is refused
        channels = {row[0]: Channel(*row[1:]) for row in database.execute("SELECT id, name, type FROM topics")}
        # One at a time, since a cursor reads ahead, and would lose the last whole row with the first broken one.
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id LIMIT 1", -1
        while row := database.execute(query, (last + 1,)).fetchone():
            last, topic, time, data = row
            yield Record(channels[topic], time, data)
