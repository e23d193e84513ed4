"""Arrays and intrinsics as sensor_msgs."""

from __future__ import annotations

import array
import sys

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ftea_ros.frame import Frame


def image_message(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    # Any other type than array.array is checked byte by byte, which takes longer than segmenting.
    data = array.array("B", pixels.tobytes())
    height, width = pixels.shape[:2]
    return Image(
        header=header, height=height, width=width, encoding=encoding,
        is_bigendian=int(sys.byteorder == "big"), step=len(data) // height, data=data,
    )  # fmt: skip


def camera_messages(header: Header, frame: Frame) -> tuple[Image, Image, CameraInfo]:
    """Colour, depth and CameraInfo, as a driver would send them."""
    k, (height, width) = frame.intrinsics, frame.shape
    matrix = np.array([[k.fx, 0, k.cx, 0], [0, k.fy, k.cy, 0], [0, 0, 1, 0]])
    info = CameraInfo(
        header=header, height=height, width=width, distortion_model="plumb_bob",
        d=[0.0] * 5, k=matrix[:, :3].flatten(), r=np.eye(3).flatten(), p=matrix.flatten(),
    )  # fmt: skip
    return image_message(header, frame.rgb, "rgb8"), image_message(header, frame.millimetres(), "16UC1"), info
