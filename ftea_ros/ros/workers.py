"""The node's two threads: one segments the newest frame, and one learns between frames."""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import cv2
import torch

from ftea_ros.cores import usual_threads, yield_to_others
from ftea_ros.errors import InputError
from ftea_ros.outputs.messages import Messages
from ftea_ros.ros.capture import Capture
from ftea_ros.ros.gaps import Gaps
from ftea_ros.ros.messages import make
from ftea_ros.ros.settings import Settings
from ftea_ros.segmenter import Segmenter

Item = TypeVar("Item")
Outcome = Messages | str  # a frame's results, or why it has none
_MAX_REQUESTS = 8
_PATIENCE = 0.3  # seconds for which an update gives way to frames


class Slot(Generic[Item]):
    """Holds the newest item only, so that nothing stale is ever queued. Requests, which must be answered, go first."""

    def __init__(self) -> None:
        self._newest: deque[Item] = deque(maxlen=1)
        self._requests: deque[Item] = deque()
        self._changed, self._closed = threading.Condition(), False

    def put(self, item: Item) -> bool:
        """Gives whether this replaced one that was never taken."""
        with self._changed:
            replaced = bool(self._newest)
            self._newest.append(item)
            self._changed.notify()
            return replaced

    def request(self, item: Item) -> None:
        with self._changed:
            if len(self._requests) >= _MAX_REQUESTS:
                raise InputError(f"{_MAX_REQUESTS} requests are already waiting. Call again when one is answered.")
            self._requests.append(item)
            self._changed.notify()

    def take(self) -> Item | None:
        """Wait for an item. None means that the slot was closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._requests or self._newest)
            return None if self._closed else (self._requests or self._newest).popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()


class _Job(NamedTuple):
    capture: Capture
    deliver: Callable[[Capture, Outcome], None]
    aside: bool


class Workers:
    """`budget` gives the share of time that learning may take at present."""

    def __init__(
        self, segmenter: Segmenter, settings: Settings, budget: Callable[[], float], complain: Callable[[str], None]
    ) -> None:
        self._segmenter, self._budget, self._complain = segmenter, budget, complain
        self._jobs: Slot[_Job] = Slot()
        self._segmented: Slot[bool] = Slot()
        self._stopping, self._gaps = threading.Event(), Gaps()
        self.counts: Counter[str] = Counter()
        self.segment_ms = self.adapt_ms = self.latency_ms = 0.0
        self.rollback = ("", -math.inf)  # the last one's reason, and when it was
        self._target_frame, threads = settings.target_frame.strip("/"), settings.threads or usual_threads()
        cv2.setNumThreads(threads)
        self._threads = [
            threading.Thread(target=self._segment, args=(threads,), daemon=True),
            threading.Thread(target=self._learn, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, capture: Capture, deliver: Callable[[Capture, Outcome], None]) -> None:
        """A camera frame. `deliver` is called in the worker's thread, unless a newer frame replaces this one."""
        self.counts["replaced"] += self._jobs.put(_Job(capture, deliver, aside=False))

    def request(self, capture: Capture, deliver: Callable[[Capture, Outcome], None]) -> None:
        """A frame from elsewhere. It is never replaced, and neither teaches nor disturbs the camera's ids."""
        self._jobs.request(_Job(capture, deliver, aside=True))

    def close(self) -> None:
        self._stopping.set()
        self._jobs.close()
        self._segmented.close()
        for thread in self._threads:
            thread.join()

    def _segment(self, threads: int) -> None:
        _limit_this_thread(threads)
        while job := self._jobs.take():
            with self._gaps.frame():
                self._answer(job)

    def _answer(self, job: _Job) -> None:
        capture, start = job.capture, time.monotonic()
        try:
            frame = capture.decode()
            result = self._segmenter.segment(frame, aside=job.aside)
            self.segment_ms = 1000 * (time.monotonic() - start)
            job.deliver(capture, Messages(make, capture.header, frame, result, self._target_frame))
        except Exception as error:  # whatever went wrong with this frame, the next may be fine
            self.counts["bad"] += 1
            job.deliver(capture, str(error) if isinstance(error, InputError) else traceback.format_exc())
        else:
            self.counts["segmented"] += 1
            self.latency_ms = 1000 * (time.monotonic() - capture.arrived)
            if not job.aside:
                self._segmented.put(True)

    def _learn(self) -> None:
        _limit_this_thread(1)
        yield_to_others()
        while self._segmented.take():
            start, used = time.monotonic(), time.thread_time()
            rest = self.adapt_ms / 1000 * (1 / self._budget() - 1)  # waiting for no longer than this costs no updates
            try:
                with self._gaps.only(self._segmenter.network, min(rest, _PATIENCE)):
                    status = self._segmenter.adapt()
                if status.state == "adapting":
                    self.adapt_ms = 1000 * (time.thread_time() - used)
                elif status.state == "rolled back":
                    self.rollback = status.reason, time.monotonic()
            except Exception:  # such as running out of memory; the masks go on with the model as it is
                self._complain(f"An adaptation step failed. {traceback.format_exc()}")
            self._stopping.wait(start + (time.thread_time() - used) / self._budget() - time.monotonic())


def _limit_this_thread(threads: int) -> None:
    # A thread adopts the latest setting of any thread at its first use of torch, so that must come first.
    torch.get_num_threads()
    torch.set_num_threads(threads)
