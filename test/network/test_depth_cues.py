import numpy as np
import pytest
import torch

from ftea_ros import Frame, Intrinsics
from ftea_ros.network.base import Inputs
from ftea_ros.network.depth_cues import dominant_plane
from ftea_ros.network.mending import mend_depth


@pytest.mark.parametrize("seed", range(8))
def test_the_plane_is_found_under_clutter_and_holes(seed):
    rng = np.random.default_rng(seed)
    plane = rng.uniform((-0.4, 0, 0.8), (0.4, 1.2, 2))
    y, x = (np.mgrid[:240, :320] - np.array([119.5, 159.5])[:, None, None]) / 280
    depth = 1 / (plane[0] * x + plane[1] * y + plane[2])
    for top, left in rng.integers(0, 200, (6, 2)):
        depth[top : top + 60, left : left + 70] *= rng.choice([0, 0.7, 0.9])
    inputs = Inputs.of(Frame(np.zeros((240, 320, 3), np.uint8), depth, Intrinsics(280, 280, 159.5, 119.5)), (240, 320))
    nearness = torch.where(inputs.depth > 0, 1 / inputs.depth, 0)
    assert dominant_plane(nearness, *inputs.rays())[0].tolist() == pytest.approx(plane, abs=0.01)


def test_pinholes_are_filled_but_wide_holes_and_clean_frames_are_left(frame):
    depth = np.full((480, 640), 0.7, np.float32) * (np.random.default_rng(0).random((480, 640)) > 0.7)
    depth[100:200, 100:200] = 0
    mended = mend_depth(depth)
    assert not mended[100:200, 100:200].any() and (mended[220:] == np.float32(0.7)).all()
    assert mend_depth(frame.depth) is frame.depth


def test_grain_is_smoothed_but_steps_stay():
    step = np.where(np.arange(640) < 320, 0.5, 1) * np.ones((480, 1))
    mended = mend_depth((step * np.random.default_rng(0).normal(1, 0.02, step.shape)).astype(np.float32))
    assert np.std(mended / step) < 0.006 and np.abs(mended / step - 1).max() < 0.1  # half way up the step would be 0.25
