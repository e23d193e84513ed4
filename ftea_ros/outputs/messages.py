"""Frames and results as ROS messages. The node and the bag writer each bring their own message classes."""

from __future__ import annotations

import math
import sys
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from ftea_ros.frame import Frame
from ftea_ros.grouping.instances import Instance
from ftea_ros.grouping.support import support_plane
from ftea_ros.outputs.cloud import labelled_points
from ftea_ros.outputs.overlay import draw_overlay, id_colour
from ftea_ros.segmenter import Segmentation

_UINT32, _FLOAT32 = 6, 7  # of PointField
_CUBE, _TEXT, _DELETE_ALL = 1, 9, 3  # of Marker


class Make(Protocol):
    def __call__(self, kind: str, /, **fields: Any) -> Any:
        """A message such as "sensor_msgs/Image". Fields left out have their defaults, and `data` comes as bytes."""


def header_message(make: Make, stamp: int, frame_id: str) -> Any:
    time = make("builtin_interfaces/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    return make("std_msgs/Header", stamp=time, frame_id=frame_id)


def image_message(make: Make, header: Any, pixels: np.ndarray, encoding: str) -> Any:
    height, width = pixels.shape[:2]
    return make(
        "sensor_msgs/Image", header=header, height=height, width=width, encoding=encoding,
        is_bigendian=int(sys.byteorder == "big"), step=pixels.nbytes // height, data=pixels.tobytes(),
    )  # fmt: skip


def info_message(make: Make, header: Any, frame: Frame) -> Any:
    (height, width), matrix = frame.shape, frame.intrinsics.matrix
    return make(
        "sensor_msgs/CameraInfo", header=header, height=height, width=width, distortion_model="plumb_bob",
        d=np.zeros(5), k=matrix.flatten(), r=np.eye(3).flatten(), p=np.pad(matrix, ((0, 0), (0, 1))).flatten(),
    )  # fmt: skip


def camera_messages(make: Make, header: Any, frame: Frame) -> tuple[Any, Any, Any]:
    """Colour, depth and CameraInfo, as a driver would send them."""
    colour, depth = image_message(make, header, frame.rgb, "rgb8"), frame.millimetres()
    return colour, image_message(make, header, depth, "16UC1"), info_message(make, header, frame)


def cloud_message(make: Make, header: Any, points: np.ndarray) -> Any:
    """`points` are records of four-byte fields. By PCL's convention the packed colour is declared as a float."""
    fields = [
        make(
            "sensor_msgs/PointField",
            name=name,
            offset=4 * i,
            datatype=_UINT32 if name == "label" else _FLOAT32,
            count=1,
        )
        for i, name in enumerate(points.dtype.names or ())
    ]
    return make(
        "sensor_msgs/PointCloud2", header=header, height=1, width=len(points), fields=fields, is_dense=True,
        point_step=points.itemsize, row_step=points.nbytes, data=points.tobytes(),
    )  # fmt: skip


def _quaternions(rotations: list[Any]) -> list[list[float]]:
    """All in one call, which costs SciPy hardly more than one does."""
    return Rotation.from_matrix(rotations).as_quat().tolist() if rotations else []


class Messages:
    """One frame's messages, each made at most once and only when asked for. 3D ones are in `target_frame`, if given."""

    def __init__(
        self, make: Make, header: Any, frame: Frame, result: Segmentation, target_frame: str | None = None
    ) -> None:
        self._make, self.header, self.frame, self.result = make, header, frame, result
        self.spatial_header = make("std_msgs/Header", stamp=header.stamp, frame_id=target_frame or header.frame_id)

    @cached_property
    def labels(self) -> Any:
        return image_message(self._make, self.header, self.result.labels, "mono16")

    @cached_property
    def instances(self) -> Any:
        found = self.result.instances
        return self._make(
            "ftea_ros/InstanceArray",
            header=self.spatial_header,
            instances=list(map(self._instance, found, _quaternions([each.oriented_box.rotation for each in found]))),
            support_plane=np.array(support_plane(self.frame, self.result.labels) or [np.nan] * 4),
        )

    @cached_property
    def overlay(self) -> Any:
        return image_message(self._make, self.header, draw_overlay(self.frame.rgb, self.result.labels), "rgb8")

    @cached_property
    def numbered(self) -> Any:
        """As the UCN node has them: bytes that count the objects from 1."""
        ids = [instance.id for instance in self.result.instances]
        numbers = np.zeros(max(ids, default=0) + 1, np.uint8)
        numbers[ids[:255]] = np.arange(1, len(ids[:255]) + 1)
        return image_message(self._make, self.header, numbers[self.result.labels], "mono8")

    @cached_property
    def cloud(self) -> Any:
        return cloud_message(self._make, self.spatial_header, labelled_points(self.frame, self.result.labels))

    @cached_property
    def markers(self) -> Any:
        """A box and an id for each object. They never expire, so they cannot blink; each array clears the last."""
        make, header = self._make, self.spatial_header
        markers = [make("visualization_msgs/Marker", header=header, action=_DELETE_ALL)]
        white = make("std_msgs/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0)
        sight = np.array([0.0, 0, 1]) if self.frame.pose is None else self.frame.pose[:3, 2]
        for instance, message in zip(self.result.instances, self.instances.instances, strict=True):
            box, (red, green, blue) = instance.oriented_box, (value / 255 for value in id_colour(instance.id))
            if math.isfinite(box.size[0]):
                nearer = self._xyz("Point", (box.center - sight * box.size[1] / 2).tolist())
                markers += [
                    make(
                        "visualization_msgs/Marker", header=header, ns="boxes", id=instance.id, type=_CUBE,
                        pose=message.oriented_box.center, scale=self._xyz("Vector3", [max(s, 0.002) for s in box.size]),
                        color=make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=0.3),
                    ),
                    make(
                        "visualization_msgs/Marker", header=header, ns="ids", id=instance.id, type=_TEXT,
                        pose=make("geometry_msgs/Pose", position=nearer), scale=self._xyz("Vector3", (0.0, 0.0, 0.03)),
                        color=white, text=str(instance.id),
                    ),
                ]  # fmt: skip
        return make("visualization_msgs/MarkerArray", markers=markers)

    @property
    def camera_pose(self) -> Any:
        pose = np.eye(4) if self.frame.pose is None else self.frame.pose
        return self._pose(pose[:3, 3].tolist(), *_quaternions([pose[:3, :3]]))

    def _pose(self, position: Any, quaternion: list[float]) -> Any:
        orientation = self._xyz("Quaternion", quaternion)
        return self._make("geometry_msgs/Pose", position=self._xyz("Point", position), orientation=orientation)

    def _xyz(self, kind: str, values: Any) -> Any:
        return self._make(f"geometry_msgs/{kind}", **dict(zip("xyzw", values, strict=False)))

    def _instance(self, instance: Instance, quaternion: list[float]) -> Any:
        make, (left, top, right, bottom), solid = self._make, instance.box, instance.oriented_box
        pose = self._pose(solid.center, quaternion)
        return make(
            "ftea_ros/Instance",
            id=instance.id,
            score=instance.score,
            box=make(
                "sensor_msgs/RegionOfInterest", x_offset=left, y_offset=top, width=right - left, height=bottom - top
            ),
            area=instance.area,
            valid_depth=instance.valid_depth,
            centroid=self._xyz("Point", instance.centroid),
            oriented_box=make("ftea_ros/OrientedBox", center=pose, size=self._xyz("Vector3", solid.size)),
        )
