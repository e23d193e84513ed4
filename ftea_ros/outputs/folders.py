"""Writing images, and frames in the folder layout that `sources.folders` reads."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from ftea_ros.frame import Frame

# Only numbered names, so that replacing generated scenes never removes frames of a user's own.
FRAME_FILES = [f"{part}/{'[0-9]' * 6}.*" for part in ("image_color", "disparity", "annotation", "camera")]


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    """RGB or one channel, in the format that the suffix names."""
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    # Not cv2.imwrite, which reports a full disk only through its return value, with no reason.
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(image, path.suffix))


def write_frame(folder: Path, name: str, frame: Frame, labels: np.ndarray) -> None:
    """Add a labelled frame to a folder in OSD's layout, with a camera file of its own."""
    write_image(folder / "disparity" / f"{name}.png", frame.millimetres())
    write_image(folder / "annotation" / f"{name}.png", labels)
    (folder / "camera").mkdir(exist_ok=True)
    (folder / "camera" / f"{name}.json").write_text(json.dumps(asdict(frame.intrinsics)))
    # Readers list the colour images, so writing this last never shows them half a frame.
    write_image(folder / "image_color" / f"{name}.png", frame.rgb)
