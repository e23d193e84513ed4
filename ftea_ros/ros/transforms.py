"""The camera's pose from tf2."""

from __future__ import annotations

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from ftea_ros.errors import InputError
from ftea_ros.sources.transforms import pose_matrix


class Poses:
    def __init__(self, node: Node, target_frame: str) -> None:
        try:
            import tf2_ros
        except ModuleNotFoundError:
            raise InputError("target_frame needs tf2: apt install ros-$ROS_DISTRO-tf2-ros-py") from None
        self._target = target_frame.strip("/")
        self._missing = tf2_ros.TransformException
        self._buffer = tf2_ros.Buffer()
        self._listener, self._latest = tf2_ros.TransformListener(self._buffer, node), 0

    def at(self, header: Header) -> np.ndarray:
        """4 x 4, at the header's stamp and no other time."""
        stamp, source = Time.from_msg(header.stamp), header.frame_id.strip("/")
        if stamp.nanoseconds < self._latest - 10**9:  # a bag looped, and tf2 would refuse its transforms as old
            self._buffer.clear()
        self._latest = stamp.nanoseconds
        try:
            found = self._buffer.lookup_transform(self._target, source, stamp)
        except self._missing as error:
            raise InputError(f"There is no transform from {source!r} to {self._target!r}: {error}") from error
        if found.header.stamp != header.stamp:  # tf2 reads a stamp of 0 as "the latest"
            raise InputError(
                f"The image has no stamp, so its transform from {source!r} to {self._target!r} is unknown."
            )
        return pose_matrix(found.transform)

    def close(self) -> None:
        self._listener.unregister()
