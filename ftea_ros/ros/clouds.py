"""An organised PointCloud2 as a frame, for cameras that publish nothing else."""

from __future__ import annotations

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame, Intrinsics, check_size
from ftea_ros.sources.images import fit_mask


def decode_cloud(cloud: PointCloud2, pose: np.ndarray | None = None, ignore: Any = None) -> Frame:
    """The cloud must be in the camera's optical frame. Its intrinsics are read off the points themselves."""
    from sensor_msgs_py.point_cloud2 import read_points

    if cloud.height <= 1:
        raise InputError(
            "The cloud is not organised: it has one row. Turn on the driver's ordered cloud, or use images."
        )
    check_size(cloud.width, cloud.height)
    names = {field.name for field in cloud.fields}
    colour = next((name for name in ("rgb", "rgba") if name in names), None)
    if colour is None or not names >= {"x", "y", "z"}:
        raise InputError(f"The cloud has the fields {sorted(names)}, but needs x, y, z and rgb.")
    row = cloud.width * cloud.point_step
    if cloud.row_step < row or len(cloud.data) != cloud.row_step * cloud.height:
        raise InputError(
            f"The cloud is truncated: {len(cloud.data)} bytes do not make {cloud.width}x{cloud.height} points."
        )
    # read_points takes no notice of padding at the end of a row, and swaps big-endian bytes in place.
    unpadded = np.frombuffer(cloud.data, np.uint8).reshape(cloud.height, -1)[:, :row].tobytes()
    cloud.data, cloud.row_step = array.array("B", unpadded), row
    points = read_points(cloud).reshape(cloud.height, cloud.width)
    bgra = np.ascontiguousarray(points[colour]).view(np.uint8).reshape(*points.shape, -1)
    mask = None if ignore is None else fit_mask(ignore, points.shape)
    return Frame(bgra[..., 2::-1], points["z"], _fit_pinhole(points[::4, ::4], 4), pose, mask)


def _fit_pinhole(points: np.ndarray, step: int) -> Intrinsics:
    rows, columns = np.nonzero(np.isfinite(points["x"] + points["y"] + points["z"]) & (points["z"] != 0))
    if len(rows) < 20 or not (np.ptp(rows) and np.ptp(columns)):
        raise InputError(f"The cloud has {len(rows) * step**2} valid points, too few to tell the camera's intrinsics.")
    fits = []
    for axis, pixels in (("x", columns * step), ("y", rows * step)):
        slopes = (points[axis] / np.where(points["z"] == 0, 1, points["z"]))[rows, columns]
        focal, centre = np.linalg.lstsq(np.column_stack([slopes, np.ones(len(slopes))]), pixels, rcond=None)[0]
        if (misfit := np.median(np.abs(focal * slopes + centre - pixels))) > 0.02 * step * points.shape[
            1
        ] or focal <= 0:
            raise InputError(
                f"The cloud's {axis} / z misses its pixels by {misfit:.0f}, at a focal length of {focal:.0f}. "
                "It must be in the camera's optical frame: x right, y down, z forward."
            )
        fits.append((focal, centre))
    return Intrinsics(fits[0][0], fits[1][0], fits[0][1], fits[1][1])
