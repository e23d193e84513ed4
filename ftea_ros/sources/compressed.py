"""image_transport's `compressed` and `compressedDepth` messages. Sizes are checked before anything is unpacked."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np

from ftea_ros.errors import InputError
from ftea_ros.frame import check_size
from ftea_ros.sources.pictures import read_picture

_HEADER = struct.Struct("<iff")  # of compressedDepth: unused, then the A and B of depth = A / (q - B)
_SIZE = struct.Struct("<II")


def decompress_colour(message: Any) -> np.ndarray:
    """H x W x 3 uint8 RGB."""
    original, _, codec = message.format.lower().partition(";")
    pixels = read_picture(io.BytesIO(message.data), f"Compressed colour ({message.format!r})", colour=True)
    # Most drivers convert before they compress, and say so. The others hand OpenCV RGB, which it takes for BGR.
    swapped = original.startswith("rgb") and codec and "compressed bgr" not in codec
    return pixels[..., ::-1] if swapped else pixels


def decompress_depth(message: Any) -> np.ndarray:
    """H x W uint16 millimetres or float32 metres."""
    original, _, codec = message.format.lower().partition(";")
    data, name = bytes(message.data), f"Compressed depth ({message.format!r})"
    if "compresseddepth" not in codec and data.startswith(b"\x89PNG"):
        header, payload = b"", data
    elif len(data) > _HEADER.size + _SIZE.size and "jp" not in codec:
        header, payload = data[: _HEADER.size], data[_HEADER.size :]
    else:
        raise InputError(f"{name} is empty or lossy. Use compressedDepth, or 16-bit PNG.")
    pixels = _read_rvl(payload) if "rvl" in codec else read_picture(io.BytesIO(payload), name)
    if pixels.dtype != np.uint16 or (original.strip() == "32fc1" and not header):
        raise InputError(f"{name} does not hold depth in 16 bits. Use compressedDepth.")
    if original.strip() != "32fc1":
        return pixels
    _, a, b = _HEADER.unpack(header)
    with np.errstate(all="ignore"):  # whatever is not finite becomes "no reading" in the Frame
        return np.where(pixels > 0, np.float32(a) / (pixels - np.float32(b)), np.float32(0))


def _read_rvl(payload: bytes) -> np.ndarray:
    """Wilson's RVL: a count of zeros, a count of readings, that many zigzag differences, and so on to the end."""
    width, height = _SIZE.unpack_from(payload)
    check_size(width, height)
    total = width * height
    damaged = InputError(f"Compressed depth (RVL) is damaged: it does not fill {width}x{height}.")
    if len(payload) > 4 * total:
        raise damaged
    numbers = _read_numbers(np.frombuffer(payload, "<u4", (len(payload) - _SIZE.size) // 4, _SIZE.size))
    counts, runs, position, filled = numbers.data, [], 0, 0
    while filled < total and position + 2 <= len(counts):
        runs.append(position)
        filled += counts[position] + counts[position + 1]
        position += 2 + counts[position + 1]
    if filled != total or position > len(counts):
        raise damaged
    headers = (np.array(runs)[:, None] + (0, 1)).ravel()
    zigzag = np.delete(numbers[:position], headers)
    pixels = np.zeros(total, np.uint16)
    pixels[np.repeat(np.tile([False, True], len(runs)), numbers[headers])] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return pixels.reshape(height, width)


def _read_numbers(words: np.ndarray) -> np.ndarray:
    """Each word is read from its top nibble down. A nibble has three bits of a number, and a fourth if more follow."""
    octets = words.astype(">u4").view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths, numbers = np.diff(ends, prepend=-1), nibbles[ends].astype(np.int64)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, 11):  # from the highest group down; 33 bits hold any count
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers
