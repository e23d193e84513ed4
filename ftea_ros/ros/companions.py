"""What a frame needs beside its images: the camera's pose, and the mask of the robot's own body."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

from ftea_ros.errors import InputError
from ftea_ros.ros.capture import Capture, steady_clock
from ftea_ros.ros.settings import Settings
from ftea_ros.ros.transforms import Poses
from ftea_ros.sources.pairing import KEPT, nanoseconds
from ftea_ros.sources.pictures import read_mask


class Companions:
    """Both usually come a little after their frame, which waits for them. It never goes on with older ones."""

    def __init__(self, node: Node, settings: Settings) -> None:
        if settings.ignore_file and settings.use_ignore_topic:
            raise InputError("Set ignore_file or use_ignore_topic, not both.")
        self._node, self._gap = node, settings.max_pair_gap * 1e9
        self._fixed = read_mask(Path(settings.ignore_file).expanduser()) if settings.ignore_file else None
        self._masks: deque[Image] | None = deque(maxlen=KEPT) if settings.use_ignore_topic else None
        self._poses = Poses(node, settings.target_frame) if settings.target_frame else None
        self._waiting: deque[tuple[Capture, Callable[[Capture], None]]] = deque(maxlen=KEPT)
        self._timer = node.create_timer(0.01, self._release, clock=steady_clock())
        self._timer.cancel()
        self._retries = 0
        self.lack: str | None = None  # what the oldest waiting frame has not got

    def add_mask(self, mask: Image) -> None:
        assert self._masks is not None
        self._masks.append(mask)
        self._release()

    def offer(self, capture: Capture, deliver: Callable[[Capture], None]) -> None:
        self._waiting.append((capture, deliver))
        self._retries = 50
        self._release()

    def complete(self, capture: Capture) -> Capture:
        """The capture with all that it needs, or an error that names what is missing."""
        pose = self._poses.at(capture.header) if self._poses else None
        return capture._replace(decode=partial(capture.decode, pose=pose, ignore=self._mask(capture)))

    def forget(self) -> None:
        self._waiting.clear()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        if self._poses:
            self._poses.close()

    def _mask(self, capture: Capture) -> Any:
        if self._masks is None:
            return self._fixed
        stamp = nanoseconds(capture)
        # A mask with no stamp is a fixed one. Else this frame's own may still come, until a later one has.
        if self._masks and not nanoseconds(self._masks[-1]):
            return self._masks[-1]
        nearest = min(self._masks, key=lambda mask: abs(nanoseconds(mask) - stamp), default=None)
        if nearest and abs(nanoseconds(nearest) - stamp) <= self._gap and nanoseconds(self._masks[-1]) >= stamp - 5e6:
            return nearest
        raise InputError(f"{self._node.resolve_topic_name('ignore_mask')} has no mask with the image's stamp.")

    def _release(self) -> None:
        self._retries -= 1
        for index, (capture, deliver) in reversed(list(enumerate(self._waiting))):
            try:
                whole = self.complete(capture)
            except InputError as error:
                self.lack = str(error)
                continue
            for _ in range(index + 1):
                self._waiting.popleft()
            self.lack = None
            deliver(whole)
            break
        self._timer.reset() if self._waiting and self._poses and self._retries > 0 else self._timer.cancel()
