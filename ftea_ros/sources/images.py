"""Image and CameraInfo messages as arrays and intrinsics. Any object with the messages' fields will do."""

from __future__ import annotations

import io
import math
from typing import Any

import cv2
import numpy as np

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame, Intrinsics, check_size
from ftea_ros.sources.compressed import decompress_colour, decompress_depth
from ftea_ros.sources.pictures import read_picture

_COLOUR: dict[str, tuple[int, int | None]] = {  # bytes a pixel, and OpenCV's conversion to RGB
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_DEPTH = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}  # millimetres and metres (REP 118)
LABELS = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2", "16sc1": "i2", "32sc1": "i4"}
_ALIGN = "Use depth that is aligned to colour (RealSense: align_depth.enable, Orbbec: depth_registration)."


def decode_frame(
    colour: Any, depth: Any, info: Any, depth_info: Any = None, pose: np.ndarray | None = None, ignore: Any = None
) -> Frame:
    """A frame from two Images and the colour's CameraInfo. The depth's, if given, shows whether they are aligned.

    `ignore` is an Image or an array that is not 0 on the robot's own body.
    """
    rgb = decode_colour(colour)
    height, width = rgb.shape[:2]
    intrinsics = intrinsics_of(info, width, height)
    ours, theirs = colour.header.frame_id.strip("/"), depth.header.frame_id.strip("/")
    if not check_alignment(intrinsics, depth_info, width, height) and ours and theirs and ours != theirs:
        raise InputError(
            f"Depth is in frame {theirs!r} and colour in {ours!r}. {_ALIGN} "
            "If it is aligned already, supply depth/camera_info to show that."
        )
    mask = None if ignore is None else fit_mask(ignore, rgb.shape)
    return Frame(rgb, fit_depth(decode_depth(depth), rgb.shape), intrinsics, pose, mask)


def decode_colour(image: Any) -> np.ndarray:
    """H x W x 3 uint8 RGB, from an Image or a CompressedImage."""
    if hasattr(image, "format"):
        return decompress_colour(image)
    if image.encoding.lower() not in _COLOUR:
        raise InputError(f"Colour has the encoding {image.encoding!r}. These work: {', '.join(_COLOUR)}.")
    check_size(image.width, image.height)
    channels, conversion = _COLOUR[image.encoding.lower()]
    if channels == 2 and image.width % 2:
        raise InputError(f"Colour is {image.encoding} with the odd width {image.width}, but its pixels come in pairs.")
    pixels = _rows("Colour", image, channels).reshape(image.height, image.width, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_depth(image: Any) -> np.ndarray:
    """H x W uint16 millimetres or float32 metres, from an Image or a CompressedImage."""
    if hasattr(image, "format"):
        return decompress_depth(image)
    if image.encoding.lower() not in _DEPTH:
        raise InputError(f"Depth has the encoding {image.encoding!r}. These work: 16UC1 or mono16 (mm), 32FC1 (m).")
    return _plane("Depth", image, np.dtype(_DEPTH[image.encoding.lower()]))


def decode_labels(image: Any, what: str = "The label image") -> np.ndarray:
    """H x W ids from 0 to 65535, from an Image with one channel of integers, or a PNG of one."""
    if hasattr(image, "format"):
        labels = read_picture(io.BytesIO(bytes(image.data)), what) if "png" in image.format.lower() else None
    else:
        kind = LABELS.get(image.encoding.lower())
        labels = _plane(what, image, np.dtype(kind)) if kind else None
    if labels is None or labels.ndim != 2:
        raise InputError(f"{what} must have one channel of integers: {', '.join(LABELS)}, or a PNG of them.")
    if labels.max() > 65535:  # simulators number objects by their hashes
        labels = np.unique(np.append(labels.clip(0), 0), return_inverse=True)[1][:-1].reshape(labels.shape)
    return labels.clip(0).astype(np.int32)


def _plane(what: str, image: Any, kind: np.dtype) -> np.ndarray:
    check_size(image.width, image.height)
    rows = np.ascontiguousarray(_rows(what, image, kind.itemsize))
    return rows.view(kind.newbyteorder(">" if image.is_bigendian else "<")).astype(kind, copy=False)


def _rows(what: str, image: Any, pixel_bytes: int) -> np.ndarray:
    """H x row bytes, without the padding that some drivers add."""
    data, row = np.frombuffer(image.data, np.uint8), image.width * pixel_bytes
    if image.step < row or len(data) != image.step * image.height:
        raise InputError(
            f"{what} is truncated or mislabelled: {len(data)} bytes at a step of {image.step} "
            f"do not make {image.width}x{image.height} {image.encoding}."
        )
    return data.reshape(image.height, image.step)[:, :row]


def _same_view(width: float, height: float, other_width: float, other_height: float) -> bool:
    return math.isclose(width * other_height, height * other_width, rel_tol=0.01)


def fit_depth(depth: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Aligned depth at the colour image's size."""
    if depth.shape == shape[:2]:
        return depth
    if not _same_view(depth.shape[1], depth.shape[0], shape[1], shape[0]):
        raise InputError(f"Depth is {depth.shape[1]}x{depth.shape[0]} and colour {shape[1]}x{shape[0]}. {_ALIGN}")
    return cv2.resize(depth, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)


def fit_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """An Image or an array, as booleans at the colour image's size."""
    painted = (mask if isinstance(mask, np.ndarray) else decode_labels(mask, "The ignore mask")) != 0
    if not _same_view(painted.shape[1], painted.shape[0], shape[1], shape[0]):
        raise InputError(
            f"The ignore mask is {painted.shape[1]}x{painted.shape[0]}, which is another view than the "
            f"{shape[1]}x{shape[0]} colour image."
        )
    return fit_depth(painted.view(np.uint8), shape).view(bool)


def intrinsics_of(info: Any, width: int, height: int) -> Intrinsics:
    """From `k`, for an image of this size: the calibrated view, or its region of interest, at any scale."""
    fx, _, cx, _, fy, cy = info.k[:6]
    full = Intrinsics(fx, fy, cx - info.roi.x_offset, cy - info.roi.y_offset)
    calibrated = info.roi.width or info.width or width, info.roi.height or info.height or height
    if not _same_view(*calibrated, width, height):
        raise InputError(
            f"camera_info is for {calibrated[0]}x{calibrated[1]}, which is another view than the {width}x{height} "
            "colour image. Check that it belongs to this camera, and that depth is aligned to colour."
        )
    return full.scaled(width / calibrated[0], height / calibrated[1])


def check_alignment(colour: Intrinsics, depth_info: Any, width: int, height: int) -> bool:
    """Refuse depth that its CameraInfo shows to be another camera's. False if there is none to tell by."""
    if depth_info is None or not depth_info.k[0] > 0:
        return False
    depth = intrinsics_of(depth_info, width, height)
    off_centre = math.hypot(colour.cx - depth.cx, colour.cy - depth.cy)
    if not math.isclose(colour.fx, depth.fx, rel_tol=0.02) or off_centre > 0.01 * width:
        raise InputError(
            f"Depth has fx={depth.fx:.0f} and colour fx={colour.fx:.0f}, with centres {off_centre:.0f} pixels apart. "
            + _ALIGN
        )
    return True
