"""The node's two threads: one segments the newest frame, and one learns between frames."""

from __future__ import annotations

import os
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import torch

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.ros.camera import Capture
from ftea_ros.segmenter import Segmentation, Segmenter
from ftea_ros.sources.images import decode_frame

Item = TypeVar("Item")


class Slot(Generic[Item]):
    """Holds the newest item only, so that nothing stale is ever queued."""

    def __init__(self) -> None:
        self._item: Item | None = None
        self._changed, self._closed = threading.Condition(), False

    def put(self, item: Item) -> bool:
        """Gives whether this replaced one that was never taken."""
        with self._changed:
            replaced, self._item = self._item is not None, item
            self._changed.notify()
            return replaced

    def take(self) -> Item | None:
        """Wait for an item. None means that the slot was closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._item is not None)
            item, self._item = self._item, None
            return None if self._closed else item

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()


class Workers:
    """`budget` gives the share of time that learning may take at present; 0 pauses it."""

    def __init__(
        self,
        segmenter: Segmenter,
        threads: int,
        budget: Callable[[], float],
        publish: Callable[[Capture, Frame, Segmentation], None],
        complain: Callable[[str], None],
    ) -> None:
        self._segmenter, self._budget, self._publish, self._complain = segmenter, budget, publish, complain
        self._captures: Slot[tuple[Capture, float]] = Slot()
        self._segmented: Slot[bool] = Slot()
        self._stopping = threading.Event()
        self.counts: Counter[str] = Counter()
        self.segment_ms = self.adapt_ms = self.latency_ms = 0.0
        cores = os.cpu_count() or 1
        self._threads = [
            threading.Thread(target=self._segment, args=(threads or min(cores, 4, max(2, cores // 2)),), daemon=True),
            threading.Thread(target=self._learn, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, capture: Capture) -> None:
        self.counts["replaced"] += self._captures.put((capture, time.monotonic()))

    def close(self) -> None:
        self._stopping.set()
        self._captures.close()
        self._segmented.close()
        for thread in self._threads:
            thread.join()

    def _segment(self, threads: int) -> None:
        _limit_this_thread(threads)
        while job := self._captures.take():
            (capture, arrived), start = job, time.monotonic()
            try:
                frame = decode_frame(*capture)
                result = self._segmenter.segment(frame)
                self.segment_ms = 1000 * (time.monotonic() - start)
                self._publish(capture, frame, result)
            except Exception as error:  # whatever went wrong with this frame, the next may be fine
                self.counts["bad"] += 1
                self._complain(f"Dropped a frame. {error if isinstance(error, InputError) else traceback.format_exc()}")
            else:
                self.counts["segmented"] += 1
                self.latency_ms = 1000 * (time.monotonic() - arrived)
                self._segmented.put(True)

    def _learn(self) -> None:
        _limit_this_thread(1)
        while self._segmented.take():
            if not (budget := self._budget()):
                continue
            start = time.monotonic()
            try:
                if self._segmenter.adapt().state == "adapting":
                    self.adapt_ms = 1000 * (time.monotonic() - start)
            except Exception:  # such as running out of memory; the masks go on with the model as it is
                self._complain(f"An adaptation step failed. {traceback.format_exc()}")
            self._stopping.wait((time.monotonic() - start) * (1 / budget - 1))


def _limit_this_thread(threads: int) -> None:
    # A thread adopts the latest setting of any thread at its first use of torch, so that must come first.
    torch.get_num_threads()
    torch.set_num_threads(threads)
