import numpy as np
import pytest
import torch

from ftea_ros import Frame, Intrinsics
from ftea_ros.network.base import Inputs
from ftea_ros.network.depth_cues import dominant_plane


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
