import numpy as np
import pytest
import torch

from ftea_ros import Frame, Segmenter, recipe
from ftea_ros.adaptation.guard import collapse
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.network.weights import fingerprint
from ftea_ros.synthetic.shifts import SHIFTS

from .helpers import learn


def test_frames_that_teach_nothing_are_skipped_with_the_reason(frame):
    rng, segmenter = np.random.default_rng(0), Segmenter()
    learn(segmenter, [frame])
    before = fingerprint(segmenter.network)
    for rgb, depth, reason in [
        ((frame.rgb + rng.normal(0, 4, frame.rgb.shape)).clip(0, 255), frame.depth, "not changed"),
        (rng.integers(0, 4, frame.rgb.shape), frame.depth, "blank"),
        (rng.integers(0, 256, frame.rgb.shape), frame.depth, "noise"),
        (frame.rgb, 0 * frame.depth, "0% of the frame has depth"),
        (frame.rgb, rng.uniform(0.3, 2, frame.shape), "depth image is noise"),
    ]:
        assert reason in learn(segmenter, [Frame(rgb.astype(np.uint8), depth, frame.intrinsics)]).reason
    assert fingerprint(segmenter.network) == before


def test_an_update_that_would_wreck_the_masks_is_rolled_back_before_any_frame_sees_it(scenes, frozen):
    segmenter = Segmenter(adapt=recipe("continual", learning_rate=1e5))
    status = learn(segmenter, [scenes[0][0]])
    assert (status.state, status.resets, status.distance) == ("rolled back", 1, 0) and "learning_rate" in status.reason
    ours, source = (
        average([score(s.segment(f, aside=True).labels, t) for f, t in scenes]) for s in (segmenter, frozen)
    )
    assert ours["overlap_f"] > source["overlap_f"] - 1


@pytest.mark.parametrize("side", [3, 10, 25])
def test_losing_the_only_object_is_a_collapse_however_small_it_is(side):
    empty, one = torch.zeros(2, 60, 80, dtype=torch.long)
    one[:side, :side] = 1
    assert collapse(one, empty) and collapse(empty, one) and not collapse(one, one) and not collapse(empty, empty)


def test_an_update_that_is_not_finite_changes_nothing(frame, monkeypatch):
    monkeypatch.setattr("ftea_ros.adaptation.adapter.neo", lambda scores, k: scores.sum(1) * torch.inf)
    status = learn(segmenter := Segmenter(), [frame])
    assert "not finite" in status.reason and fingerprint(segmenter.network) == segmenter.weights_hash


def test_a_fixed_camera_whose_depth_degrades_adapts_though_its_view_is_the_same(frame):
    learn(segmenter := Segmenter(), [frame] * 8)
    assert segmenter.status.state == "skipped"
    assert learn(segmenter, [SHIFTS["noisy_depth"](np.random.default_rng(0), frame, 4)]).state == "adapting"


def test_statistics_that_blind_the_network_do_not_last(frame, frozen):
    learn(segmenter := Segmenter(), [SHIFTS["haze"](np.random.default_rng(0), frame, 1.2)] * 20)
    assert score(segmenter.segment(frame).labels, frozen.segment(frame).labels)["overlap_f"] < 50
    learn(segmenter, [frame] * 4)
    assert score(segmenter.segment(frame).labels, frozen.segment(frame).labels)["overlap_f"] > 90
