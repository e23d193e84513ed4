import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ftea_ros import Frame, Intrinsics
from ftea_ros.grouping.instances import describe

WINDOW = slice(90, 210), slice(290, 510)


def card(pose=None):
    """A 20 x 10 cm card at 0.5 m, whose mask spills a pixel onto the wall behind it."""
    depth, mask = np.full((480, 640), 2.0), np.zeros((480, 640), bool)
    depth[100:200, 300:500], mask[99:201, 299:501] = 0.5, True
    frame = Frame(np.zeros((480, 640, 3), np.uint8), depth, Intrinsics(500, 500, 319.5, 239.5), pose)
    return describe(frame, mask[WINDOW], WINDOW, 3, 0.9)


def test_centroid_and_box_ignore_stray_depth():
    instance = card()
    assert instance.centroid == pytest.approx((0.08, -0.09, 0.5), abs=0.002)
    assert instance.oriented_box.center == pytest.approx((0.08, -0.09, 0.5), abs=0.002)
    assert instance.oriented_box.size == pytest.approx((0.2, 0.1, 0), abs=0.004)
    assert (instance.box, instance.area) == ((299, 99, 501, 201), 102 * 202)


@pytest.mark.parametrize("seed", range(5))
def test_a_pose_moves_the_results_rigidly(seed):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(random_state=seed).as_matrix(), (1, 2, 3)
    moved, rotation = card(pose), np.array(card(pose).oriented_box.rotation)
    assert moved.centroid == pytest.approx((pose @ (*card().centroid, 1))[:3])
    assert abs(rotation[:, 0] @ pose[:3, 0]) == pytest.approx(1)
    assert np.linalg.det(rotation) == pytest.approx(1)
