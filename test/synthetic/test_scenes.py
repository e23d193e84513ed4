from dataclasses import replace

import numpy as np
import pytest

from ftea_ros.synthetic.layouts import LAYOUTS
from ftea_ros.synthetic.meshes import box, join
from ftea_ros.synthetic.objects import assortment
from ftea_ros.synthetic.placement import Space, arrange
from ftea_ros.synthetic.raster import Camera, rasterise
from ftea_ros.synthetic.scenes import compose, generate, photograph


def test_a_seed_gives_one_scene():
    (one, labels), (again, labels_again), (other, _) = (generate(seed, (160, 120)) for seed in (5, 5, 6))
    assert np.array_equal(one.rgb, again.rgb) and np.array_equal(one.depth, again.depth)
    assert np.array_equal(labels, labels_again) and not np.array_equal(one.rgb, other.rgb)


def test_depth_is_exact_on_a_floor_that_reaches_behind_the_camera():
    camera = Camera.looking_at(np.zeros(3), 1, (0.3, np.pi / 4, 0), 100, (61, 81))
    nearness = rasterise(box((20, 20, 0.1), (0, 0, -0.1)), camera).nearness
    assert nearness == pytest.approx(np.broadcast_to(1 + (np.arange(61)[:, None] - 30) / 100, (61, 81)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_shows_its_objects(layout):
    counts = [len(np.unique(generate(seed, (160, 120), layout, 6)[1])) - 1 for seed in range(8)]
    assert np.mean(counts) > 3 and max(counts) <= 6


@pytest.mark.parametrize("seed", range(6))
def test_objects_stay_inside_their_space(seed):
    rng = np.random.default_rng(seed)
    parts = arrange(rng, assortment(rng, 20), Space((0.3, 0.2), 0.35), 0.2, 0)
    vertices = join([part.mesh for part in parts]).vertices
    assert (vertices.min(0) > (-0.31, -0.21, -0.01)).all() and (vertices.max(0) < (0.31, 0.21, 0.36)).all()


@pytest.mark.parametrize("sensor", ["structured light", "stereo", "time of flight"])
def test_a_sensor_is_close_to_the_truth_but_has_faults(sensor):
    rng = np.random.default_rng(3)
    scene = compose(rng, (320, 240), "table", 8)
    perfect, measured = (photograph(rng, replace(scene, sensor=kind))[0].depth for kind in ("simulator", sensor))
    assert 0.002 < (measured == 0).mean() < 0.6
    assert 1e-4 < np.median(np.abs(measured - perfect)[measured > 0]) < 0.02
