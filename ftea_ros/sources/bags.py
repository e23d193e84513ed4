"""A bag as frames. Decoding and pairing are the node's own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.sources.bag_topics import IMAGES, INFO, choose_topics
from ftea_ros.sources.images import check_alignment, decode_frame, decode_labels, intrinsics_of
from ftea_ros.sources.pairing import MAX_GAP, Pairer, nanoseconds
from ftea_ros.sources.reading import Reading
from ftea_ros.sources.recordings import Recording
from ftea_ros.sources.transforms import Transforms

_SAME_STAMP = 2 * 10**6  # some tools keep stamps as floats, or in milliseconds


@dataclass(frozen=True)
class BagFrame:
    name: str  # the colour stamp in nanoseconds
    stamp: int
    frame_id: str
    frame: Callable[[], Frame]
    annotation: Any = None  # the label topic's message

    def labels(self, frame: Frame) -> np.ndarray:
        labels = decode_labels(self.annotation)
        if labels.shape != frame.shape:
            raise InputError(f"Its labels have shape {labels.shape}, but must hold {frame.shape} object ids.")
        return labels


class Bag:
    """Iterating streams the pairs in the order of recording. `losses` then says what gave no frame."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.unpaired, self._target = path, 0, reading.target_frame
        self._recording = recording = Recording(path)
        firsts = {}
        for topic in sorted({channel.topic for channel in +recording.counts if channel.kind in (*IMAGES, INFO)}):
            whole = (each for _, _, each in recording.messages([topic]) if not isinstance(each, InputError))
            if first := next(whole, None):
                firsts[topic] = first
        try:
            self.topics = choose_topics(firsts, reading)
        except InputError as error:  # what is missing may be what was lost
            raise InputError(" ".join([str(error), *recording.losses])) from None
        self._count = sum(
            count for channel, count in recording.counts.items() if channel.topic == self.topics["colour"]
        )
        if reading.intrinsics:
            self.topics.pop("info", None)
        elif "info" not in self.topics:
            raise InputError(f"{path} has no camera_info for {self.topics['colour']}. Give --intrinsics FX FY CX CY.")
        # The first camera_info also serves the frames that were recorded before it.
        self._infos = {role: firsts[topic] for role, topic in self.topics.items() if role.endswith("info")}
        if reading.intrinsics:
            fx, fy, cx, cy = reading.intrinsics
            whole_view = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
            self._infos["info"] = SimpleNamespace(k=(fx, 0, cx, 0, fy, cy), width=0, height=0, roi=whole_view)
        info = self._infos["info"]
        if info.width:  # before pairing, since unaligned streams are often unsynchronised too
            check_alignment(
                intrinsics_of(info, info.width, info.height), self._infos.get("depth_info"), info.width, info.height
            )

    def __len__(self) -> int:
        """The colour images, of which some may have no depth."""
        return self._count

    @property
    def losses(self) -> list[str]:
        unpaired = f"{self.unpaired} of {self._count} colour images had no depth close enough in time, or were lost."
        return self._recording.losses + [unpaired] * bool(self.unpaired)

    def __iter__(self) -> Iterator[BagFrame]:
        labels, masks = (self._follower(role) for role in ("labels", "ignore"))
        transforms, last, rewinds = self._transforms(), -1, 0
        for pair in self._pairs():
            colour, recorded = pair["colour"], pair["recorded"]
            stamp, frame_id = nanoseconds(colour), colour.header.frame_id
            rewinds, last = rewinds + (stamp <= last), stamp
            name = f"{stamp}_{rewinds}" if rewinds else str(stamp)  # stamps repeat if a simulation restarts
            try:
                pose = transforms.pose(self._target, frame_id, stamp, recorded) if self._target else None
                mask = masks(rewinds, stamp, round(MAX_GAP * 1e9))
                if mask is None and "ignore" in self.topics:
                    raise InputError(f"{self.topics['ignore']} has no mask for this frame.")
                decode = partial(decode_frame, colour, pair["depth"], pair["info"], pair.get("depth_info"), pose, mask)
            except InputError as error:
                decode = partial(_refuse, error)
            yield BagFrame(name, stamp, frame_id, decode, labels(rewinds, stamp, _SAME_STAMP))

    def _pairs(self) -> Iterator[dict[str, Any]]:
        """Each frame's messages by their roles, and when it was "recorded"."""
        pairer, infos, paired = Pairer[Any](MAX_GAP), dict(self._infos), 0
        roles = {role: topic for role, topic in self.topics.items() if role in ("colour", "depth", *infos)}
        held: dict[str, Any] = {}  # a pair waits for the next image, since its own CameraInfo may come after it
        for topic, recorded, message in self._recording.messages(roles.values()):
            for role in (role for role in roles if roles[role] == topic and not isinstance(message, InputError)):
                if role in infos:
                    infos[role] = message
                    if held and nanoseconds(message) == nanoseconds(held["colour"]):
                        held[role] = message
                    continue
                if held:
                    yield held
                    held = {}
                if pair := pairer.add(role, nanoseconds(message), message):
                    held, paired = {"recorded": recorded, "colour": pair[0], "depth": pair[1], **infos}, paired + 1
        if held:
            yield held
        self.unpaired = self._count - paired
        if not paired:
            raise InputError(
                f"{self.path} has no pair: its last colour and depth stamps are {pairer.gap / 1e6:.0f} ms apart. "
                + (" ".join(self._recording.losses) or "Record with the driver's synchronisation on.")
            )

    def _transforms(self) -> Transforms:
        topics = {channel.topic for channel in self._recording.counts if self._target}
        static, moving = ([topic for topic in topics if topic.endswith(name)] for name in ("/tf_static", "/tf"))
        return Transforms(*(self._recording.messages(each) if each else iter(()) for each in (static, moving)))

    def _follower(self, role: str) -> Callable[[int, int, int], Any]:
        return _Follower(self._recording.messages([self.topics[role]]) if role in self.topics else iter(())).nearest


class _Follower:
    """A second place in the bag, since labels and masks may have been recorded long after their frames."""

    def __init__(self, records: Iterator[tuple[str, int, Any]]) -> None:
        self._messages = (message for _, _, message in records if not isinstance(message, InputError))
        self._held: list[tuple[tuple[int, int], Any]] = [((0, -1), None)]  # the last two, by rewinds and stamp

    def nearest(self, rewinds: int, stamp: int, gap: int) -> Any:
        while (last := self._held[-1][0]) < (rewinds, stamp) and (message := next(self._messages, None)):
            self._held = [
                self._held[-1],
                ((last[0] + (nanoseconds(message) <= last[1]), nanoseconds(message)), message),
            ]
        close = [(abs(at - stamp), each) for (run, at), each in self._held if run == rewinds and abs(at - stamp) <= gap]
        return min(close, key=lambda pair: pair[0], default=(0, None))[1]


def _refuse(error: InputError) -> Frame:
    raise error
