from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from ftea_ros import InputError, Intrinsics
from ftea_ros.sources.images import decode_colour, decode_depth, decode_frame, intrinsics_of

RNG = np.random.default_rng(0)
RGB, DEPTH = RNG.integers(0, 256, (96, 128, 3), np.uint8), RNG.integers(300, 2000, (96, 128), np.uint16)


def image(pixels, encoding, padding=0, frame_id="colour", **changes):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    fields = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1], "data": rows.tobytes()}
    fields |= {"encoding": encoding, "is_bigendian": pixels.dtype.byteorder == ">"}
    return SimpleNamespace(header=SimpleNamespace(frame_id=frame_id), **fields | changes)


def info(fx=100, size=(128, 96), roi=(0, 0, 0, 0)):
    region = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    k = [fx, 0, (size[0] - 1) / 2, 0, fx, (size[1] - 1) / 2, 0, 0, 1]
    return SimpleNamespace(k=k, width=size[0], height=size[1], roi=region)


@pytest.mark.parametrize("padding", [0, 3, 64])
def test_lossless_encodings_give_the_same_arrays(padding):
    for encoding, order in {"rgb8": [0, 1, 2], "bgr8": [2, 1, 0], "RGBA8": [0, 1, 2, 0], "bgra8": [2, 1, 0, 0]}.items():
        assert np.array_equal(decode_colour(image(RGB[..., order], encoding, padding)), RGB)
    for encoding, kind in [("16UC1", "<u2"), ("mono16", ">u2"), ("32FC1", "<f4"), ("32FC1", ">f4")]:
        decoded = decode_depth(image(DEPTH.astype(kind), encoding, padding))
        assert np.array_equal(decoded, DEPTH) and decoded.dtype == np.dtype(kind[1:])


@pytest.mark.parametrize(("encoding", "pair"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])])
def test_red_stays_red_in_yuv(encoding, pair):
    pixels = np.tile(np.array(pair, np.uint8), 96 * 64).reshape(96, 128, 2)
    assert decode_colour(image(pixels, encoding))[5, 5].tolist() == pytest.approx([255, 0, 0], abs=3)


def test_aligned_depth_at_another_size_is_resized():
    colour = image(cv2.resize(RGB, (256, 192)), "rgb8")
    frame = decode_frame(colour, image(DEPTH, "16UC1"), info(200, (256, 192)), info(100))
    assert np.array_equal(frame.millimetres()[::2, ::2], DEPTH)


def test_intrinsics_follow_binning_and_a_region_of_interest():
    assert intrinsics_of(info(400, (512, 384)), 128, 96) == Intrinsics(100, 100, 63.5, 47.5)
    assert intrinsics_of(info(400, (512, 384), (10, 20, 128, 96)), 128, 96) == Intrinsics(400, 400, 245.5, 171.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"colour": image(RGB, "8UC3")}, "encoding '8UC3'"),
        ({"colour": image(RGB, "rgb8", data=b"abc")}, "truncated"),
        ({"colour": image(RGB, "rgb8", width=9000, height=9000)}, "9000x9000"),
        ({"depth": image(DEPTH, "32FC1")}, "mislabelled"),
        ({"depth": image(DEPTH.astype("f4"), "32FC1")}, "must be in metres"),
        ({"depth": image(np.tile(DEPTH, 2), "16UC1")}, "256x96 and colour 128x96"),
        ({"depth": image(DEPTH, "16UC1", frame_id="infrared")}, "frame 'infrared'"),
        ({"info": info(0)}, "fx=0"),
        ({"info": info(size=(1280, 720))}, "1280x720"),
        ({"depth_info": info(64)}, "fx=64 and colour fx=100"),
    ],
)
def test_a_bad_message_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        decode_frame(**{"colour": image(RGB, "rgb8"), "depth": image(DEPTH, "16UC1"), "info": info(), **change})


def test_random_headers_decode_to_their_stated_size_or_are_refused():
    rng, decoded = np.random.default_rng(1), 0
    for _ in range(500):
        width, height = rng.choice([0, 1, 96, 128, 129], 2).tolist()
        step = width * int(rng.integers(1, 5)) + int(rng.integers(2))
        encoding = rng.choice(["rgb8", "bgra8", "yuyv", "mono8", "16UC1", "32FC1", ""])
        data = rng.bytes(step * height + int(rng.random() < 0.1))
        message = image(RGB, encoding, width=width, height=height, step=step, data=data)
        try:
            pixels = (decode_depth if "C1" in encoding else decode_colour)(message)
        except InputError:
            continue
        assert pixels.shape[:2] == (height, width)
        decoded += 1
    assert decoded > 20
