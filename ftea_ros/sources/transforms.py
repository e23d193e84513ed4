"""The camera's pose at a stamp, from a bag's /tf and /tf_static, by the rules of tf2."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from ftea_ros.errors import InputError
from ftea_ros.sources.pairing import nanoseconds

_KEPT, _AHEAD, _MAX_GAP = 10 * 10**9, 10**9, 10**9
_Sample = tuple[int, str, Any]  # the stamp, the parent frame, and the Transform


def pose_matrix(transform: Any) -> np.ndarray:
    """A geometry_msgs Transform as 4 x 4."""
    q, t, pose = transform.rotation, transform.translation, np.eye(4)
    try:
        pose[:3, :3], pose[:3, 3] = Rotation.from_quat((q.x, q.y, q.z, q.w)).as_matrix(), (t.x, t.y, t.z)
    except ValueError as error:
        raise InputError(f"A transform has no rotation: {error}") from error
    return pose


class Transforms:
    """It reads `moving` only a second past the frame in hand, so its memory does not grow with the bag."""

    def __init__(self, static: Iterator[tuple[str, int, Any]], moving: Iterator[tuple[str, int, Any]]) -> None:
        self._static = {child: sample for _, _, message in static for child, sample in _samples(message)}
        self._moving, self._read_to = moving, -1
        self._history: dict[str, list[_Sample]] = {}

    def pose(self, target: str, source: str, stamp: int, recorded: int) -> np.ndarray:
        """4 x 4, from the frame `source` to `target`, for an image with this stamp and time of recording."""
        while self._read_to <= recorded + _AHEAD and (record := next(self._moving, None)):
            _, self._read_to, message = record
            for child, sample in _samples(message):
                history = self._history.setdefault(child, [])
                insort(history, sample, key=itemgetter(0))
                history[:] = history[_at(history, sample[0] - _KEPT) : _at(history, sample[0] + _KEPT)]
        up, down = self._ancestry(source.strip("/"), stamp), self._ancestry(target.strip("/"), stamp)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            gaps = [frame for frame in (list(up)[-1], list(down)[-1]) if frame in self._history]
            cause = f"/tf does not have {gaps[0]!r} just before and after that" if gaps else "nothing joins the two"
            raise InputError(f"There is no transform from {source!r} to {target!r} at {stamp / 1e9:.3f} s: {cause}.")
        return np.linalg.inv(down[common]) @ up[common]

    def _ancestry(self, frame: str, stamp: int) -> dict[str, np.ndarray]:
        """The frame's pose in each frame above it, as far as those are known at the stamp."""
        poses = {frame: np.eye(4)}
        while (link := self._link(frame, stamp)) and link[0] not in poses:
            poses[link[0]], frame = link[1] @ poses[frame], link[0]
        return poses

    def _link(self, child: str, stamp: int) -> tuple[str, np.ndarray] | None:
        history = self._history.get(child, [])
        index = _at(history, stamp)
        exact = history[index] if index < len(history) and history[index][0] == stamp else self._static.get(child)
        if exact:
            return exact[1], pose_matrix(exact[2])
        if not 0 < index < len(history) or history[index][0] - history[index - 1][0] > _MAX_GAP:
            return None  # an old pose would put the objects in the wrong place
        (start, parent, first), (end, _, second) = history[index - 1 : index + 1]
        poses, share = np.stack([pose_matrix(first), pose_matrix(second)]), (stamp - start) / (end - start)
        pose = poses[0] + share * (poses[1] - poses[0])
        pose[:3, :3] = Slerp([0, 1], Rotation.from_matrix(poses[:, :3, :3]))(share).as_matrix()
        return parent, pose


def _at(history: list[_Sample], stamp: int) -> int:
    return bisect_left(history, stamp, key=itemgetter(0))


def _samples(message: Any) -> Iterator[tuple[str, _Sample]]:
    for each in getattr(message, "transforms", ()):  # a garbled message has none
        yield each.child_frame_id.strip("/"), (nanoseconds(each), each.header.frame_id.strip("/"), each.transform)
