from dataclasses import replace

import numpy as np
import pytest

from benchmarks.geometry import surface_misses
from ftea_ros import Segmenter, Workspace
from ftea_ros.grouping.support import support_plane
from ftea_ros.synthetic.scenes import compose, photograph


def shot(seed, layout="table", sensor="simulator"):
    rng = np.random.default_rng([55, seed])
    scene = replace(compose(rng, (640, 480), layout, 4), sensor=sensor)
    frame, truth = photograph(rng, scene)
    return replace(frame, pose=scene.camera.pose), truth


@pytest.mark.parametrize("layout", ["table", "bin", "floor"])
def test_the_support_plane_is_the_one_that_the_objects_stand_on(frozen, layout):
    frames = [shot(seed, layout)[0] for seed in range(4)]
    planes = [support_plane(frame, frozen.segment(frame, aside=True).labels) for frame in frames]
    assert sum(plane == pytest.approx((0, 0, 1, 0), abs=0.02) for plane in planes) >= 3


def test_no_depth_gives_no_plane(frame):
    assert support_plane(replace(frame, depth=0 * frame.depth), np.zeros(frame.shape, np.uint16)) is None


@pytest.mark.parametrize(("sensor", "box_miss"), [("simulator", 0.01), ("structured light", 0.02)])
def test_centroids_and_boxes_follow_the_visible_surface(frozen, sensor, box_miss):
    """With a sensor's holes and smears, boxes miss the centimetre that centroids keep."""
    centroids, boxes = [], []
    for seed in range(8):
        for misses in surface_misses(frozen, shot(seed, sensor=sensor)[0], *shot(seed)):
            centroids.append(misses[0])
            boxes.append(misses[1])
    assert len(boxes) > 8 and np.median(boxes) < box_miss
    assert np.median(centroids) < 0.01 and (sensor != "simulator" or max(centroids) < 0.01)


def test_objects_outside_the_workspace_are_left_out_and_the_rest_are_untouched(frozen):
    frame, _ = shot(1)
    everything = frozen.segment(frame, aside=True)
    sideways = {each.id: each.centroid[0] for each in everything.instances}
    depths = {each.id: np.median(frame.depth[everything.labels == each.id]) for each in everything.instances}
    for measure, space in (
        (sideways, lambda limit: Workspace(box=(-9, -9, -9, limit, 9, 9))),
        (depths, lambda limit: Workspace(depth=(0, limit))),
    ):
        values = np.sort(list(measure.values()))
        limit = (values[1:] + values[:-1])[np.diff(values).argmax()] / 2
        result = Segmenter(adapt="off", workspace=space(limit)).segment(frame)
        inside = [id_ for id_, value in measure.items() if value < limit]
        assert [each.id for each in result.instances] == inside
        assert np.array_equal(result.labels, everything.labels * np.isin(everything.labels, inside))
