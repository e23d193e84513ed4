"""The space in which objects count."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ftea_ros.errors import InputError


@dataclass(frozen=True)
class Workspace:
    """An object is inside if its centroid is. One with no depth at all, such as a glass, cannot be placed, and stays.

    Attributes:
        box: least x, y and z, then greatest x, y and z, in metres, in the frame that 3D results come in.
        depth: nearest and farthest, in metres along the camera's axis.
    """

    box: tuple[float, float, float, float, float, float] | None = None
    depth: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, count, form in (
            ("box", 6, "least x y z, then greatest x y z"),
            ("depth", 2, "nearest, then farthest"),
        ):
            if (given := getattr(self, name)) is None:
                continue
            try:
                low, high = np.array(given, float).reshape(2, count // 2)
            except (TypeError, ValueError):
                low = high = np.zeros(1)
            if not (low < high).all():
                raise InputError(f"The workspace's {name} must be {count} numbers in metres: {form}. It is {given}.")
            object.__setattr__(self, name, (*low.tolist(), *high.tolist()))

    def holds(self, centroid: tuple[float, float, float], pose: np.ndarray | None) -> bool:
        if math.isnan(centroid[0]):
            return True
        if self.box and not all(self.box[axis] <= centroid[axis] <= self.box[axis + 3] for axis in range(3)):
            return False
        distance = centroid[2] if pose is None else (centroid - pose[:3, 3]) @ pose[:3, 2]
        return not self.depth or bool(self.depth[0] <= distance <= self.depth[1])
