import threading

import numpy as np
import pytest
import torch

from ftea_ros import Frame, InputError, Segmenter, recipe
from ftea_ros.network.base import Inputs
from ftea_ros.network.weights import fingerprint, load_network
from ftea_ros.synthetic.shifts import SHIFTS

from .helpers import learn


@pytest.mark.parametrize(
    ("adapt", "moving"),
    [
        ("off", set()),
        ("stats", {"running_mean", "running_var"}),
        ("ftea", {"running_mean", "running_var", "weight", "bias"}),
        ("continual", {"running_mean", "running_var", "weight", "bias"}),
        (recipe("continual", neo_weight=0), {"running_mean", "running_var", "weight", "bias"}),
        (recipe("continual", ckd_weight=0), {"running_mean", "running_var", "weight", "bias"}),
        (recipe("continual", learning_rate=0), {"running_mean", "running_var"}),
        ("tent", {"weight", "bias"}),
        ("dynamic", {"weight", "bias"}),
    ],
)
def test_only_batchnorm_changes(frames, adapt, moving):
    segmenter, source = Segmenter(adapt=adapt, device="cpu"), load_network().state_dict()
    learn(segmenter, frames)
    moved = [
        key.rpartition(".") for key, value in segmenter.network.state_dict().items() if not value.equal(source[key])
    ]
    assert {name for _, _, name in moved} == moving
    assert all(type(segmenter.network.get_submodule(layer)) is torch.nn.BatchNorm2d for layer, _, _ in moved)


def test_ftea_has_the_papers_schedule():
    paper = recipe("ftea")
    assert [paper.rate_at(step) for step in (1, 50, 100, 300, 500)] == pytest.approx([5e-5, 0.0025, 0.005, 0.0025, 0])
    assert (paper.finished(499), paper.finished(500)) == (False, True)


def test_ftea_moves_statistics_as_batchnorm_does_at_momentum_one_half(frame):
    segmenter, plain = Segmenter(adapt="ftea", device="cpu", precision="float32"), load_network().train()
    for module in plain.modules():
        module.momentum = 0.5
    plain(Inputs.of(frame, (240, 320)), streams=True)
    learn(segmenter, [frame])
    for (name, ours), theirs in zip(segmenter.network.named_buffers(), plain.buffers(), strict=True):
        assert "running" not in name or torch.allclose(ours, theirs, rtol=1e-3, atol=1e-4)


def test_a_step_goes_down_the_loss(frame):
    """One lesson, again and again: it keeps its cells and clusters, so nothing else moves the loss."""
    segmenter, losses = Segmenter(adapt=recipe("ftea", warm_up=0, learning_rate=0.05), precision="float32"), []
    segmenter.segment(frame)
    (lesson,) = segmenter._adapter._lessons
    for _ in range(5):
        segmenter._adapter.offer(lesson)
        losses.append((status := segmenter.adapt()).neo + status.ckd)
    assert (np.diff(losses) < 0).all()


def test_learning_stops_when_the_schedule_ends(frames):
    status = learn(Segmenter(adapt=recipe("ftea", warm_up=1, decay=1)), frames)
    assert (status.state, status.steps) == ("finished", 2)


def test_adaptation_is_repeatable_also_under_inference_mode(frames):
    one, other = Segmenter(device="cpu"), Segmenter(device="cpu")
    with torch.inference_mode():
        status = learn(other, frames)
    assert learn(one, frames) == status and fingerprint(one.network) == fingerprint(other.network)


def test_each_frame_teaches_once(frame):
    segmenter = Segmenter(adapt="ftea")
    assert [segmenter.adapt().state, learn(segmenter, [frame]).state, segmenter.adapt().state] == [
        "waiting",
        "adapting",
        "waiting",
    ]


def test_a_frame_with_one_cluster_has_no_objective(frame):
    segmenter = Segmenter(adapt="ftea")
    status = learn(segmenter, [Frame(frame.rgb, frame.depth, frame.intrinsics, ignore=np.ones(frame.shape))])
    assert status.state == "skipped" and fingerprint(segmenter.network) == segmenter.weights_hash


@pytest.mark.parametrize("adapt", ["continual", "dynamic,alpha=0.5", "cotta,teacher=0.5"])
def test_reset_is_the_source_bit_for_bit(frames, adapt):
    segmenter, frozen = Segmenter(adapt=adapt), Segmenter(adapt=adapt)
    learn(segmenter, frames)
    assert not np.array_equal(segmenter.embed(frames[0]), frozen.embed(frames[0]))
    segmenter.reset()
    assert np.array_equal(segmenter.embed(frames[0]), frozen.embed(frames[0]))
    assert (fingerprint(segmenter.network), segmenter.status.steps) == (segmenter.weights_hash, 0)


def test_a_frame_never_sees_half_an_update(frames, tmp_path):
    segmenter, done = Segmenter(adapt="stats", device="cpu"), threading.Event()
    wholes = [segmenter.segment(frames[0], aside=True).labels.tobytes()]
    learn(segmenter, frames)
    segmenter.save_state(tmp_path / "state")
    wholes.append(segmenter.segment(frames[0], aside=True).labels.tobytes())

    def flip():
        while not done.is_set():
            segmenter.reset()
            segmenter.load_state(tmp_path / "state")

    thread = threading.Thread(target=flip)
    thread.start()
    try:
        assert {segmenter.segment(frames[0], aside=True).labels.tobytes() for _ in range(12)} <= set(wholes)
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(
    "setting", [{"speed": 1}, {"learning_rate": -1}, {"momentum": 2}, {"k": 1.5}, {"pull": np.nan}]
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        recipe("continual", **setting)


def test_a_paused_segmenter_keeps_what_it_learned_and_learns_no_more(frames):
    learn(segmenter := Segmenter(), frames[:1])
    before = fingerprint(segmenter.network)
    segmenter.pause()
    assert learn(segmenter, frames[1:]).state == "paused" and fingerprint(segmenter.network) == before
    segmenter.resume()
    assert learn(segmenter, frames[2:]).steps == 2


def test_what_is_in_ignored_pixels_changes_neither_masks_nor_learning(frames):
    ignore, outcomes = np.zeros(frames[0].shape, bool), []
    ignore[300:, 200:420] = True
    for level in (0, 200):
        segmenter = Segmenter(device="cpu")
        for frame in frames:
            rgb, depth = (
                np.where(ignore[..., None], np.uint8(level), frame.rgb),
                np.where(ignore, level / 400, frame.depth),
            )
            labels = segmenter.segment(Frame(rgb, depth, frame.intrinsics, ignore=ignore)).labels
            segmenter.adapt()
        outcomes.append((labels.tobytes(), fingerprint(segmenter.network)))
    assert outcomes[0] == outcomes[1] and not labels[ignore].any() and segmenter.status.steps == 3


@pytest.mark.parametrize(("strength", "acts"), [(0, False), (1, True)])
def test_cohesion_acts_only_during_a_fault(frames, strength, acts):
    frames = [SHIFTS["stepped_depth"](None, frame, strength) for frame in frames]
    recipes = (recipe("continual", cohesion_weight=weight) for weight in (6, 3))
    strong, weak = (learn(Segmenter(device="cpu", adapt=each), frames) for each in recipes)  # a GPU's sums vary
    assert (strong.distance != weak.distance) == acts
