"""Keeping each object's id from frame to frame. It only names masks, and never changes their pixels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ftea_ros.frame import Frame
from ftea_ros.grouping.landmarks import Landmark, View
from ftea_ros.grouping.masks import Masks

_GRID = (160, 120)  # every frame is compared at this width and height, so the camera may change its own
_MEMORY = 30  # frames for which a hidden object keeps its id
_MOST_TRACKS = 512  # with poses, an object that is out of view keeps its id for as long as there is room
_LAST_ID = 65535
_FIXED_WEIGHT = 3.0  # a place in the fixed frame is better evidence than a look
_COLOUR_SPREAD, _LEAST_AFFINITY = 28.0, 0.12


@dataclass
class _Track:
    id: int
    look: np.ndarray  # x and y on the grid, log of its width, and mean red, green and blue
    velocity: np.ndarray
    missed: int = 0
    landmark: Landmark | None = None  # if frames have poses
    place: np.ndarray | None = None  # the landmark's in the last such frame


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = np.zeros(_GRID[::-1], np.uint16)  # the last frame's
        self._newest = 0

    def identify(self, frame: Frame, masks: Masks) -> dict[int, int]:
        """The id for each label of the masks."""
        labels = list(masks.windows)
        small: np.ndarray = cv2.resize(masks.labels, _GRID, interpolation=cv2.INTER_NEAREST_EXACT)
        looks = _looks(cv2.resize(frame.rgb, _GRID), small, labels)
        view, overlap = None if frame.pose is None else View(frame, small), self._overlap(small, labels)
        in_view = self._follow_camera(view, labels, overlap) if view else np.ones(len(self._tracks), bool)
        affinity = self._affinity(looks, overlap) * in_view[:, None]
        pairs = zip(*linear_sum_assignment(affinity * (affinity > _LEAST_AFFINITY), maximize=True), strict=True)
        matches = {found: self._tracks[known] for known, found in pairs if affinity[known, found] > _LEAST_AFFINITY}
        for track, expected in zip(self._tracks, in_view.tolist(), strict=True):
            track.missed += expected
        ids = {}
        for found, (label, look) in enumerate(zip(labels, looks, strict=True)):
            if found in matches:
                track = matches[found]
                # A mask that grows or shrinks, as when something hides it, moves its centre though the object stands.
                trust = 0.7 * np.exp(-((8 * (look[2] - track.look[2])) ** 2))
                track.velocity += trust * ((look - track.look)[:2] / track.missed - track.velocity)
                track.look, track.missed = look, 0
            else:
                track = _Track(self._unused_id(), look, np.zeros(2))
                self._tracks.append(track)
            if view:
                _anchor(track, view, label)
            ids[label] = track.id
        remembered = [track for track in self._tracks if track.missed <= _MEMORY]
        self._tracks = sorted(remembered, key=lambda track: track.id in ids.values())[-_MOST_TRACKS:]
        self._ids = _table(ids, small).take(small)
        return ids

    def _follow_camera(self, view: View, labels: list[int], overlap: np.ndarray) -> np.ndarray:
        """Move the tracks to where the camera should now see them, and judge `overlap` there. Gives those in view."""
        in_view = np.ones(len(self._tracks), bool)
        for row, track in enumerate(self._tracks):
            if track.landmark is None:
                continue
            if (covered := view.overlap(track.landmark, labels)) is None:
                in_view[row] = False
                continue
            place, overlap[row] = view.place(track.landmark), _FIXED_WEIGHT * covered
            track.look[:3] += place - track.place
            track.place = place
        return in_view

    def _affinity(self, looks: np.ndarray, overlap: np.ndarray) -> np.ndarray:
        """Tracks x masks: a like colour, and either overlap or a like size near where the track was heading."""
        known = np.reshape([track.look for track in self._tracks], (-1, 1, 6))
        travel = np.reshape([track.velocity * (track.missed + 1) for track in self._tracks], (-1, 1, 2))
        change, width = looks - known, np.exp(np.maximum(looks[:, 2], known[..., 2]))
        ahead, stopped = (((change[..., :2] - step) ** 2).sum(-1) / width**2 for step in (travel, 0))
        cost = 0.7 * np.minimum(ahead, stopped + 0.3) + 4 * change[..., 2] ** 2
        recency = 0.98 ** np.reshape([track.missed for track in self._tracks], (-1, 1))
        colour = np.exp(-(change[..., 3:] ** 2).mean(-1) / _COLOUR_SPREAD**2)
        return recency * np.exp(-cost) * colour + 0.5 * overlap * colour**0.25

    def _overlap(self, small: np.ndarray, labels: list[int]) -> np.ndarray:
        """Tracks x masks: the pixels that they share with the last frame, against the size of both."""
        rows = _table({track.id: row for row, track in enumerate(self._tracks, 1)}, self._ids)[self._ids]
        columns = _table({label: column for column, label in enumerate(labels, 1)}, small)[small]
        shape = len(self._tracks) + 1, len(labels) + 1
        slots = rows.astype(int) * shape[1] + columns
        joint = np.bincount(slots.ravel(), minlength=shape[0] * shape[1]).reshape(shape)
        return (joint / np.sqrt(np.maximum(joint.sum(1, keepdims=True) * joint.sum(0), 1)))[1:, 1:]

    def _unused_id(self) -> int:
        """Ids count up, and after weeks start again at the first that is free."""
        taken = {track.id for track in self._tracks}
        self._newest = self._newest % _LAST_ID + 1
        while self._newest in taken:
            self._newest = self._newest % _LAST_ID + 1
        return self._newest


def _anchor(track: _Track, view: View, label: int) -> None:
    """A view of the whole object is not given up for a piece of it, as long as that still lies where it did."""
    seen, known = view.landmark(label), track.landmark
    if seen and not seen.whole and known and (covered := view.overlap(known, [label])) is not None:
        seen = None if known.area > seen.area and covered[0] > 0.5 else seen
    if seen:
        track.landmark, track.place = seen, view.place(seen)


def _table(mapping: dict[int, int], keys: np.ndarray) -> np.ndarray:
    table = np.zeros(max([int(keys.max()), *mapping]) + 1, np.uint16)
    table[list(mapping)] = list(mapping.values())
    return table


def _looks(rgb: np.ndarray, small: np.ndarray, labels: list[int]) -> np.ndarray:
    rows, columns = np.nonzero(small)
    owners, count = small[rows, columns], max(labels, default=0) + 1
    areas = np.maximum(np.bincount(owners, minlength=count), 1)
    x, y, *colour = (
        np.bincount(owners, values, count)[:count] / areas[:count] for values in (columns, rows, *rgb[rows, columns].T)
    )
    return np.column_stack([x, y, np.log(areas[:count]) / 2, *colour])[labels]
