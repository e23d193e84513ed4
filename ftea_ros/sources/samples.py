"""Any source, a bag or a folder, as a stream of decoded frames."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame, Intrinsics
from ftea_ros.sources.bags import Bag, BagFrame
from ftea_ros.sources.folders import StoredFrame, list_frames
from ftea_ros.sources.images import fit_mask
from ftea_ros.sources.pictures import read_mask
from ftea_ros.sources.reading import Reading
from ftea_ros.sources.recordings import is_bag

OPTICAL_FRAME = "camera_color_optical_frame"
_FOLDER_PERIOD, _AHEAD = 10**8, 2


class Sample(NamedTuple):
    name: str
    stamp: int  # nanoseconds. A folder's frames are a tenth of a second apart.
    frame_id: str
    frame: Frame
    truth: np.ndarray | None


class Source:
    """A frame that cannot be read is passed over: `complain` is told, and `unreadable` keeps the reason."""

    def __init__(self, path: Path, reading: Reading, complain: Callable[[str], object] = lambda _: None) -> None:
        self._reading, self._complain = reading, complain
        self._mask = read_mask(reading.ignore_file) if reading.ignore_file else None
        self.unreadable: list[str] = []
        self._stored: Bag | list[StoredFrame]
        if is_bag(path):
            self._stored = Bag(path, reading)
            return
        self._stored = list_frames(path, Intrinsics(*reading.intrinsics) if reading.intrinsics else None)
        if reading.target_frame:
            raise InputError(f"{path} is a folder, which has no poses. --target-frame needs a bag with /tf.")
        if reading.ignore and self._mask is None:
            raise InputError(f"There is no mask at {reading.ignore}.")

    def __len__(self) -> int:
        return len(self._stored)

    @property
    def losses(self) -> list[str]:
        """What of a bag gave no frame at all, in sentences."""
        return self._stored.losses if isinstance(self._stored, Bag) else []

    def __iter__(self) -> Iterator[Sample]:
        """The next frames are decoded in a thread while the caller works on this one."""
        pending: deque[Future[Sample | str]] = deque()
        self.unreadable = []
        with ThreadPoolExecutor(1) as decoder:
            frames: Iterable[BagFrame | StoredFrame] = self._stored
            for index, stored in enumerate(frames):
                pending.append(decoder.submit(self._decode, index, stored))
                yield from self._finished(pending, _AHEAD)
            yield from self._finished(pending, 0)

    def _finished(self, pending: deque[Future[Sample | str]], kept: int) -> Iterator[Sample]:
        while len(pending) > kept:
            if isinstance(outcome := pending.popleft().result(), str):
                self.unreadable.append(outcome)
                self._complain(f"Skipped {outcome}")
            else:
                yield outcome

    def _decode(self, index: int, stored: BagFrame | StoredFrame) -> Sample | str:
        try:
            frame = stored.frame()
            if self._mask is not None:
                frame = replace(frame, ignore=fit_mask(self._mask, frame.shape))
            truth = stored.labels(frame) if self._reading.labelled and stored.annotation else None
        except InputError as error:
            return f"{stored.name}: {error}"
        if isinstance(stored, BagFrame):
            return Sample(stored.name, stored.stamp, stored.frame_id or OPTICAL_FRAME, frame, truth)
        return Sample(stored.name, (index + 1) * _FOLDER_PERIOD, OPTICAL_FRAME, frame, truth)
