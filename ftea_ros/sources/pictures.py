"""Reading PNG, JPEG and the like, from files and from messages."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from ftea_ros.errors import InputError
from ftea_ros.frame import check_size


def read_picture(source: Path | BinaryIO, name: object, colour: bool = False) -> np.ndarray:
    """With `colour`, as 8-bit RGB; else as stored. `name` says in an error what was being read."""
    # Pillow, because it gives the size before it decodes, and the indices of a palette image.
    try:
        with Image.open(source, formats=("PNG", "JPEG", "TIFF", "BMP")) as image:
            check_size(*image.size)
            if colour and image.mode.startswith(("I", "F")):
                raise InputError("It holds one deep channel, like a depth image, not colour.")
            pixels = np.asarray(image.convert("RGB") if colour and image.mode != "RGB" else image)
            return pixels.astype(np.uint16) if image.mode.startswith("I") else pixels
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} cannot be read: {error}") from error


def read_mask(path: Path) -> np.ndarray:
    """H x W, true where the picture is painted: brighter than black, or, on a clear ground, opaque."""
    pixels = read_picture(path, path, colour=False)
    with Image.open(path) as image:
        if pixels.ndim == 3 or image.mode == "P":
            *_, alpha = np.moveaxis(np.asarray(image.convert("RGBA")), 2, 0)
            pixels = alpha if alpha.min() == 0 else np.asarray(image.convert("RGB")).max(2)
    return pixels > pixels.max() / 2  # soft edges and JPEG's ringing go to the nearer side
