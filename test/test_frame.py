import numpy as np
import pytest

from ftea_ros import Frame, InputError, Intrinsics

CAMERA = Intrinsics(100, 100, 63.5, 47.5)
RGB, DEPTH = np.full((96, 128, 3), 9, np.uint8), np.full((96, 128), 0.75)


@pytest.mark.parametrize(
    "depth",
    [DEPTH, DEPTH.astype("f2"), DEPTH.astype(">f4"), DEPTH[..., None], np.asfortranarray(DEPTH)]
    + [(DEPTH * 1000).astype(kind) for kind in ("<u2", ">u2")],
)
def test_every_form_of_depth_becomes_float32_metres(depth):
    kept = Frame(RGB, depth, CAMERA).depth
    assert kept.dtype == np.float32 and kept.flags.c_contiguous
    assert np.array_equal(kept, DEPTH)


def test_every_way_of_saying_no_reading_becomes_zero():
    depth = DEPTH.copy()
    depth[0, :5] = np.nan, np.inf, -np.inf, -1, 1e300
    assert Frame(RGB, depth, CAMERA).depth[0, :6].tolist() == [0, 0, 0, 0, 0, 0.75]


def test_the_callers_buffers_stay_its_own():
    rgb, depth = RGB.copy(), DEPTH.astype(np.float32)
    frame = Frame(rgb, depth, CAMERA, ignore=np.eye(96, 128))
    assert rgb.all() and depth.all()
    rgb[:], depth[:] = 1, 2
    assert (frame.rgb[0, 1, 0], frame.depth[0, 1], frame.rgb[0, 0, 0], frame.depth[0, 0]) == (9, 0.75, 0, 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rgb": RGB / 255}, "uint8"),
        ({"rgb": RGB[..., 0]}, "H x W x 3"),
        ({"rgb": RGB[:50], "depth": DEPTH[:50]}, "128x50"),
        ({"rgb": np.broadcast_to(RGB[0, 0], (5000, 5000, 3))}, "5000x5000"),
        ({"depth": DEPTH[:90]}, "Align"),
        ({"depth": DEPTH * 1000}, "750 m.*must be in metres"),
        ({"depth": np.ones((96, 128), np.uint16)}, "must be in millimetres"),
        ({"depth": np.ones((96, 128), np.int32)}, "int32"),
        ({"intrinsics": np.eye(3)}, "Intrinsics"),
        ({"intrinsics": Intrinsics(0.9, 1.2, 0.5, 0.5)}, "in pixels"),
        ({"pose": 2 * np.eye(4)}, "not a rotation"),
        ({"pose": np.eye(3)}, "4 x 4"),
        ({"ignore": np.ones((3, 3))}, "ignore mask"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        Frame(**{"rgb": RGB, "depth": DEPTH, "intrinsics": CAMERA, **change})


@pytest.mark.parametrize("fx", [0, -500, np.nan, None])
def test_an_uncalibrated_camera_is_refused(fx):
    with pytest.raises(InputError, match="fx"):
        Intrinsics(fx, 500, 320, 240)


def test_scaling_keeps_the_centre_of_the_image_the_centre():
    assert Intrinsics(600, 600, 319.5, 239.5).scaled(0.5, 0.25) == Intrinsics(300, 150, 159.5, 59.5)
