"""One RGB-D frame. Input is checked and normalised here, once; the code behind trusts it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ftea_ros.errors import InputError

MIN_SIZE = (96, 128)  # short side, long side
MAX_SIDE = 4096
MAX_ASPECT = 8
MAX_RANGE = 100.0  # metres; simulators report their far plane, which is no reading
# A frame whose nearest or farthest readings lie outside this range (metres) is in the wrong unit.
PLAUSIBLE_DEPTH = (0.02, 30.0)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. The principal point may lie outside the image, as in a crop."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            try:
                value = float(getattr(self, name))
            except (TypeError, ValueError):
                raise InputError(f"Intrinsics: {name} is {getattr(self, name)!r}, not a number.") from None
            if not math.isfinite(value):
                raise InputError(f"Intrinsics: {name} is {value}. Calibrate the camera.")
            object.__setattr__(self, name, value)
        if min(self.fx, self.fy) <= 0:
            raise InputError(f"Intrinsics: fx={self.fx:g}, fy={self.fy:g}. Calibrate the camera, or check camera_info.")

    def scaled(self, x: float, y: float) -> Intrinsics:
        """The same camera after its image is resized by these factors."""
        return Intrinsics(self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5)

    @property
    def matrix(self) -> np.ndarray:
        """K, 3 x 3."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def unproject(self, columns: np.ndarray, rows: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """3 x N: the x, y and z of these pixels in the optical frame."""
        return np.array([(columns - self.cx) / self.fx * depth, (rows - self.cy) / self.fy * depth, depth])


def check_size(width: int, height: int) -> None:
    """Refuse an image size outside the limits. Readers call this before they decode."""
    short, long = sorted((width, height))
    if short < MIN_SIZE[0] or long < MIN_SIZE[1] or long > MAX_SIDE or long > MAX_ASPECT * short:
        raise InputError(
            f"The image is {width}x{height}. Sizes from {MIN_SIZE[1]}x{MIN_SIZE[0]} to {MAX_SIDE}x{MAX_SIDE} work, "
            f"with one side at most {MAX_ASPECT} times the other."
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """Colour and aligned depth. The arrays are copied, so a caller may reuse its buffers.

    Attributes:
        rgb: H x W x 3 uint8, in RGB order.
        depth: H x W, given as float metres or uint16 millimetres; kept as float32 metres, 0 where missing.
        intrinsics: of the colour camera.
        pose: 4 x 4, from the camera's optical frame to the frame that 3D results are wanted in.
        ignore: H x W, true at pixels that belong to no object and teach nothing. They are blanked here.
    """

    rgb: np.ndarray
    depth: np.ndarray
    intrinsics: Intrinsics
    pose: np.ndarray | None = None
    ignore: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.intrinsics, Intrinsics):
            raise InputError(f"Expected Intrinsics(fx, fy, cx, cy), got {type(self.intrinsics).__name__}.")
        if (focal := min(self.intrinsics.fx, self.intrinsics.fy)) < 10:
            raise InputError(f"The focal length is {focal:g}, but fx and fy must be in pixels: about 600 at 640x480.")
        rgb = np.asarray(self.rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise InputError(f"Colour must be H x W x 3 uint8 RGB, but is {rgb.dtype} of shape {rgb.shape}.")
        check_size(rgb.shape[1], rgb.shape[0])
        rgb = np.array(rgb, order="C")
        depth = _metres(_plane("Depth", self.depth, rgb))
        if self.ignore is not None:
            ignore = _plane("The ignore mask", self.ignore, rgb).astype(bool, order="C")
            rgb[ignore], depth[ignore] = 0, 0
            object.__setattr__(self, "ignore", ignore)
        if self.pose is not None:
            object.__setattr__(self, "pose", _rigid(self.pose))
        object.__setattr__(self, "rgb", rgb)
        object.__setattr__(self, "depth", depth)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.rgb.shape[0], self.rgb.shape[1]

    def locate(self, columns: np.ndarray, rows: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """3 x N: where these pixels lie, in the frame that 3D results are wanted in."""
        points = self.intrinsics.unproject(columns, rows, depth)
        return points if self.pose is None else self.pose[:3, :3] @ points + self.pose[:3, 3:]

    def millimetres(self) -> np.ndarray:
        """The depth as uint16, the way that files and drivers hold it."""
        return np.rint(self.depth * 1000).clip(0, 65535).astype(np.uint16)


def _plane(what: str, given: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    plane = np.asarray(given)
    if plane.ndim == 3 and plane.shape[2] == 1:
        plane = plane[..., 0]
    if plane.shape != rgb.shape[:2]:
        raise InputError(f"{what} has shape {plane.shape}, but colour has {rgb.shape[:2]}. Align it to colour.")
    return plane


def _metres(depth: np.ndarray) -> np.ndarray:
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        metres = np.divide(depth, np.float32(1000), dtype=np.float32, order="C")
        metres[depth == 65535] = 0  # what saturating drivers send for "too far"
        unit = "uint16 depth must be in millimetres"
    elif depth.dtype.kind == "f":
        with np.errstate(over="ignore"):
            metres = depth.astype(np.float32, order="C")
        unit = "float depth must be in metres"
    else:
        raise InputError(f"Depth must be float metres or uint16 millimetres, but is {depth.dtype}.")
    sample = metres[::4, ::4]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    wrong = max(np.count_nonzero(sample < PLAUSIBLE_DEPTH[0]), np.count_nonzero(sample > PLAUSIBLE_DEPTH[1]))
    # A covered lens leaves a few stray readings, which say nothing about the unit.
    if sample.size >= 100 and wrong > 0.95 * sample.size:
        near, far = np.percentile(sample, (5, 95))
        raise InputError(f"Depth runs from {near:.4g} to {far:.4g} m, which is implausible: {unit}.")
    metres[~((metres > 0) & (metres < MAX_RANGE))] = 0
    return metres


def _rigid(given: np.ndarray) -> np.ndarray:
    pose = np.array(given, dtype=np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise InputError(f"The pose must be a finite 4 x 4 matrix, but has shape {pose.shape} or holds NaN.")
    rotation = pose[:3, :3]
    orthonormal = np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) and np.linalg.det(rotation) > 0
    if not orthonormal or not np.allclose(pose[3], (0, 0, 0, 1)):
        raise InputError("The pose is not a rotation and a translation. Is it transposed or scaled?")
    return pose
