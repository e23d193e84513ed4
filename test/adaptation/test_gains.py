"""What the default recipe wins, and does not lose, on real frames."""

import numpy as np
import pytest

from ftea_ros import Segmenter, recipe
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.shifts import SHIFTS

from .helpers import learn


def test_staring_at_one_scene_does_no_harm(shared, frozen):
    samples = [(frame := each.frame(), each.labels(frame)) for each in list_frames(shared / "data/osd")]
    segmenter = Segmenter(adapt=recipe("continual", guard=False))  # as if something in view never kept still
    assert learn(segmenter, [samples[50][0]] * 120).steps == 120
    before, after = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (frozen, segmenter))
    assert after["overlap_f"] > before["overlap_f"] - 1


@pytest.mark.parametrize(("shift", "strength", "least_gain"), [("noisy_depth", 4, 3), ("darkness", 1, -0.5)])
def test_the_default_repairs_noisy_depth_and_leaves_the_dark_no_worse(shared, frozen, shift, strength, least_gain):
    rng, segmenter, stored = np.random.default_rng(0), Segmenter(), list_frames(shared / "data/osd")[::3]
    samples = [(SHIFTS[shift](rng, frame := each.frame(), strength), each.labels(frame)) for each in stored]
    learn(segmenter, [frame for frame, _ in samples] * 3)
    before, after = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (frozen, segmenter))
    assert after["overlap_f"] > before["overlap_f"] + least_gain


def test_under_a_fault_that_training_never_met_the_gradient_wins_back_what_statistics_cannot(shared):
    rng, stored = np.random.default_rng(0), list_frames(shared / "data/osd")[::4]
    samples = [(SHIFTS["stepped_depth"](rng, frame := each.frame(), 1), each.labels(frame)) for each in stored]
    learning, statistics = Segmenter(), Segmenter(adapt="continual,learning_rate=0")
    learn(learning, [frame for frame, _ in samples] * 6)
    learn(statistics, [frame for frame, _ in samples] * 2)
    more, less = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (learning, statistics))
    assert more["overlap_f"] > less["overlap_f"] + 5
