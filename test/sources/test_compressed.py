import struct
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ftea_ros import Frame, InputError
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.sources.images import decode_colour, decode_depth, fit_depth

RNG = np.random.default_rng(0)
DEPTH = (RNG.integers(1, 65536, (96, 128)) * (RNG.random((96, 128)) < 0.8)).astype(np.uint16)


def message(format_, data):
    return SimpleNamespace(format=format_, data=bytes(data))


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def rvl(pixels):
    """A plain encoder, one number at a time."""
    runs, numbers, previous = [list(run) for _, run in groupby(pixels.ravel().tolist(), bool)], [], 0
    runs = [[]] * bool(runs[0][0]) + runs + [[]]
    for zeros, readings in zip(runs[::2], runs[1::2], strict=False):
        numbers += len(zeros), len(readings)
        for reading in readings:
            numbers.append(2 * (reading - previous) if reading >= previous else 2 * (previous - reading) - 1)
            previous = reading
    digits = "".join(f"{int(d) + 8 * (i < len(f'{n:o}')):x}" for n in numbers for i, d in enumerate(f"{n:o}"[::-1], 1))
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *pixels.shape[::-1], *words)


@pytest.mark.parametrize("depth", [DEPTH, 0 * DEPTH, DEPTH | 1, np.sort(DEPTH, axis=None)[::-1].reshape(96, 128)])
@pytest.mark.parametrize(("codec", "encode"), [(" png", png), ("", png), (" rvl", rvl)])
def test_compressed_depth_is_lossless(depth, codec, encode):
    assert np.array_equal(decode_depth(message(f"16UC1; compressedDepth{codec}", b"\xff" * 12 + encode(depth))), depth)
    metres = decode_depth(
        message(f"32FC1; compressedDepth{codec}", struct.pack("<iff", 0, 10100, -1009) + encode(depth))
    )
    assert metres == pytest.approx(np.where(depth, 10100 / (depth + 1009.0), 0))


@pytest.mark.parametrize(
    ("format_", "stored_as_bgr"),
    [
        ("rgb8; png compressed bgr8", True),
        ("bgr8; png compressed ", True),
        ("png", True),
        ("rgb8; png compressed ", False),
    ],
)
def test_compressed_colour_keeps_its_channel_order(format_, stored_as_bgr):
    rgb = RNG.integers(0, 256, (96, 128, 3), np.uint8)
    assert np.array_equal(decode_colour(message(format_, png(rgb[..., ::-1] if stored_as_bgr else rgb))), rgb)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (message("16UC1; jpeg compressed", cv2.imencode(".jpg", DEPTH.astype(np.uint8))[1]), "lossy"),
        (message("16UC1; compressedDepth png", b""), "empty"),
        (message("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<III", 60000, 60000, 0)), "60000x60000"),
        (message("16UC1; compressedDepth png", bytes(12) + png(np.zeros((5000, 5000), np.uint16))), "5000x5000"),
        (message("16UC1; compressedDepth rvl", bytes(12) + rvl(DEPTH)[:-40]), "damaged"),
    ],
)
def test_bad_compressed_depth_names_its_cause(bad, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(bad)


@pytest.mark.parametrize(("codec", "encode"), [("png", png), ("rvl", rvl)])
def test_damaged_bytes_decode_to_an_image_or_are_refused(codec, encode):
    rng, whole, refused = np.random.default_rng(1), np.frombuffer(bytes(12) + encode(DEPTH), np.uint8), 0
    for _ in range(300):
        data, start = whole[: rng.choice([len(whole), rng.integers(len(whole))])].copy(), rng.choice([12, 20, 9000])
        data[start : start + rng.integers(30)] = rng.choice([0, 255, rng.integers(256)])
        try:
            assert decode_depth(message(f"16UC1; compressedDepth {codec}", data)).ndim == 2
        except InputError:
            refused += 1
    assert 100 < refused < 300


def test_lossy_forms_cost_under_five_points(frozen, scenes):
    def jpeg(frame):
        return decode_colour(
            message("jpeg", cv2.imencode(".jpg", frame.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])[1])
        ), frame.depth

    def mono(frame):
        return cv2.cvtColor(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), frame.depth

    def smaller_depth(frame):
        return frame.rgb, fit_depth(frame.depth[1::3, 1::3], frame.shape)

    clean = [(frame, frozen.segment(frame).labels) for frame, _ in scenes[:8]]
    for form in (jpeg, mono, smaller_depth):
        scores = [
            score(frozen.segment(Frame(*form(frame), frame.intrinsics)).labels, labels) for frame, labels in clean
        ]
        assert average(scores)["overlap_f"] > 95


def messages_of(bag):
    with AnyReader([bag]) as reader:
        return {
            link.topic: reader.deserialize(raw, link.msgtype)
            for link, _, raw in reader.messages()
            if "sensor_msgs" in link.msgtype
        }


def test_real_compressed_messages_match_their_raw_ones(shared):
    raw, plain, special = (
        messages_of(shared / f"data/bags/ctu_{name}.bag") for name in ("raw", "compressed", "compressedDepth")
    )
    depth, colour = "/spot/depth/frontleft/image", "/spot/camera/hand_color/image"
    assert np.array_equal(decode_depth(plain[f"{depth}/compressed"]), decode_depth(raw[depth]))
    assert np.array_equal(decode_depth(special[f"{depth}/compressedDepth"]), decode_depth(raw[depth]))
    jpeg, exact = decode_colour(plain[f"{colour}/compressed"]), decode_colour(raw[colour])
    assert jpeg.mean((0, 1)) == pytest.approx(exact.mean((0, 1)), abs=1) != exact.mean((0, 1))[::-1]
