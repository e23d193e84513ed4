import os
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

from ftea_ros import Frame, InputError, Segmenter, recipe
from ftea_ros.adaptation.guard import collapse
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.network.base import Inputs
from ftea_ros.network.weights import BUNDLED, BUNDLED_ZOOM, fingerprint, load_network
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.shifts import SHIFTS


def learn(segmenter, frames):
    for frame in frames:
        segmenter.segment(frame)
        status = segmenter.adapt()
    return status


@pytest.fixture
def frames(scenes):
    return [frame for frame, _ in scenes[:3]]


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


def test_a_frame_with_one_cluster_has_no_objective(frame):
    segmenter = Segmenter(adapt="ftea")
    status = learn(segmenter, [Frame(frame.rgb, frame.depth, frame.intrinsics, ignore=np.ones(frame.shape))])
    assert status.state == "skipped" and fingerprint(segmenter.network) == segmenter.weights_hash


@pytest.mark.parametrize("stared_at", [50])
def test_staring_at_one_scene_does_no_harm(shared, frozen, stared_at):
    samples = [(frame := each.frame(), each.labels(frame)) for each in list_frames(shared / "data/osd")]
    segmenter = Segmenter(adapt=recipe("continual", guard=False))  # as if something in view never kept still
    assert learn(segmenter, [samples[stared_at][0]] * 120).steps == 120
    before, after = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (frozen, segmenter))
    assert after["overlap_f"] > before["overlap_f"] - 1


@pytest.mark.parametrize(("shift", "strength", "least_gain"), [("noisy_depth", 4, 3), ("darkness", 1, -0.5)])
def test_the_default_repairs_noisy_depth_and_leaves_the_dark_no_worse(shared, frozen, shift, strength, least_gain):
    rng, segmenter, stored = np.random.default_rng(0), Segmenter(), list_frames(shared / "data/osd")[::3]
    samples = [(SHIFTS[shift](rng, frame := each.frame(), strength), each.labels(frame)) for each in stored]
    learn(segmenter, [frame for frame, _ in samples] * 3)
    before, after = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (frozen, segmenter))
    assert after["overlap_f"] > before["overlap_f"] + least_gain


@pytest.mark.parametrize("adapt", ["continual", "dynamic,alpha=0.5", "cotta,teacher=0.5"])
def test_reset_is_the_source_bit_for_bit(frames, adapt):
    segmenter, frozen = Segmenter(adapt=adapt), Segmenter(adapt=adapt)
    learn(segmenter, frames)
    assert not np.array_equal(segmenter.embed(frames[0]), frozen.embed(frames[0]))
    segmenter.reset()
    assert np.array_equal(segmenter.embed(frames[0]), frozen.embed(frames[0]))
    assert (fingerprint(segmenter.network), segmenter.status.steps) == (segmenter.weights_hash, 0)


@pytest.mark.parametrize("adapt", ["continual", "dynamic", "cotta", "ftea"])
def test_a_saved_state_carries_on_exactly(frames, tmp_path, adapt):
    first, second = Segmenter(device="cpu", adapt=adapt), Segmenter(device="cpu", adapt=adapt)
    learn(first, frames[:2])
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    assert learn(second, frames[2:]) == learn(first, frames[2:])
    assert np.array_equal(first.embed(frames[0]), second.embed(frames[0]))


def test_a_foreign_or_damaged_state_is_refused(tmp_path):
    segmenter, path = Segmenter(), tmp_path / "state"
    Segmenter(BUNDLED_ZOOM).save_state(path)
    foreign = path.read_bytes()
    segmenter.save_state(path)
    own = path.read_bytes()
    flipped = own[:-4] + bytes([own[-4] ^ 1]) + own[-3:]
    for content, reason in [
        (foreign, "other weights"),
        (own[:-9], "damaged"),
        (flipped, "checksum"),
        (BUNDLED.read_bytes(), "holds ftea_ros weights"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=reason):
            segmenter.load_state(path)
    assert fingerprint(segmenter.network) == segmenter.weights_hash


def test_a_full_disk_leaves_the_old_state_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "state").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Segmenter().save_state(tmp_path / "state")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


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


def test_under_a_fault_that_training_never_met_the_gradient_wins_back_what_statistics_cannot(shared):
    rng, stored = np.random.default_rng(0), list_frames(shared / "data/osd")[::4]
    samples = [(SHIFTS["stepped_depth"](rng, frame := each.frame(), 1), each.labels(frame)) for each in stored]
    learning, statistics = Segmenter(), Segmenter(adapt="continual,learning_rate=0")
    learn(learning, [frame for frame, _ in samples] * 6)
    learn(statistics, [frame for frame, _ in samples] * 2)
    more, less = (average([score(s.segment(f).labels, t) for f, t in samples]) for s in (learning, statistics))
    assert more["overlap_f"] > less["overlap_f"] + 5


def test_an_update_that_is_not_finite_changes_nothing(frame, monkeypatch):
    monkeypatch.setattr("ftea_ros.adaptation.adapter.neo", lambda scores, k: scores.sum(1) * torch.inf)
    status = learn(segmenter := Segmenter(), [frame])
    assert "not finite" in status.reason and fingerprint(segmenter.network) == segmenter.weights_hash


def test_a_fixed_camera_whose_depth_degrades_adapts_though_its_view_is_the_same(frame):
    learn(segmenter := Segmenter(), [frame] * 8)
    assert segmenter.status.state == "skipped"
    assert learn(segmenter, [SHIFTS["noisy_depth"](np.random.default_rng(0), frame, 4)]).state == "adapting"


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


def test_state_of_the_first_release_opens_with_todays_weights_and_keeps_what_it_learned(scenes, frozen):
    """It was saved in format 1, with that release's weights, after 48 updates on noisy depth."""
    path, rng = Path(__file__).parents[1] / "reference/state-0.1.safetensors", np.random.default_rng(0)
    (segmenter := Segmenter()).load_state(path)
    noisy = [(SHIFTS["noisy_depth"](rng, frame, 5), truth) for frame, truth in scenes]
    before, after = (average([score(s.segment(f).labels, t) for f, t in noisy]) for s in (frozen, segmenter))
    assert segmenter.status.steps == 48 and after["overlap_f"] > before["overlap_f"] + 2
    with pytest.raises(InputError, match="other weights"):
        Segmenter(BUNDLED_ZOOM).load_state(path)


def test_statistics_that_blind_the_network_do_not_last(frame, frozen):
    learn(segmenter := Segmenter(), [SHIFTS["haze"](np.random.default_rng(0), frame, 1.2)] * 20)
    assert score(segmenter.segment(frame).labels, frozen.segment(frame).labels)["overlap_f"] < 50
    learn(segmenter, [frame] * 4)
    assert score(segmenter.segment(frame).labels, frozen.segment(frame).labels)["overlap_f"] > 90


@pytest.mark.parametrize(("strength", "acts"), [(0, False), (1, True)])
def test_cohesion_acts_only_during_a_fault(frames, strength, acts):
    frames = [SHIFTS["stepped_depth"](None, frame, strength) for frame in frames]
    strong, weak = (learn(Segmenter(adapt=recipe("continual", cohesion_weight=w)), frames) for w in (6, 3))
    assert (strong.distance != weak.distance) == acts
