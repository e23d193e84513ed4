import json
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from ftea_ros import Frame, Intrinsics
from ftea_ros.network.base import Inputs
from ftea_ros.network.weights import BUNDLED, fingerprint, load_network, read_tensors
from ftea_ros.sources.folders import list_frames
from ftea_ros.training.augmentation import any_view, augment, close_view
from ftea_ros.training.faults import own_statistics, spoil
from ftea_ros.training.loop import train
from ftea_ros.training.loss import grouping_loss
from ftea_ros.training.optimiser import Optimiser
from ftea_ros.training.plan import Plan
from ftea_ros.training.targets import make_targets

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="training needs torch 2.9")


def log_of(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]


def test_training_lowers_the_loss_and_shows_its_work(scene_folder, tmp_path):
    frames = list_frames(scene_folder)[:2]
    list(train(frames, frames, tmp_path, Plan(steps=30, batch=2, learning_rate=0.01, save_every=10)))
    first, _, last = (sum(row["losses"].values()) for row in log_of(tmp_path))
    assert last < 0.75 * first
    assert set(log_of(tmp_path)[-1]["scores"]) == {"overlap_f", "boundary_f", "f75"}
    best = max(log_of(tmp_path)[::-1], key=lambda row: sum(row["scores"].values()))
    assert read_tensors(tmp_path / "best.safetensors")[1]["steps"] == str(best["step"])
    assert (tmp_path / "curves.png").stat().st_size and (tmp_path / "samples.jpg").stat().st_size


def test_a_killed_run_resumes_to_the_same_weights(scene_folder, tmp_path):
    frames, plan = list_frames(scene_folder)[:3], Plan(weights=BUNDLED, steps=4, batch=2, save_every=2, device="cpu")
    list(train(frames, [], tmp_path / "whole", plan))
    assert next(step for step in train(frames, [], tmp_path / "killed", plan) if step == 3)
    assert list(train(frames, [], tmp_path / "killed", plan)) == [2, 3, 4]
    whole, killed = (fingerprint(load_network(tmp_path / run / "weights.safetensors")) for run in ("whole", "killed"))
    assert whole == killed != fingerprint(load_network())


@pytest.mark.parametrize("change", [{"network": "ucn-resnet34"}, {"weights": BUNDLED, "zoom_in": True}])
def test_the_other_network_and_the_zoom_in_train_too(scene_folder, tmp_path, change):
    list(train(list_frames(scene_folder)[:1], [], tmp_path, replace(Plan(steps=1, batch=1), **change)))
    assert load_network(tmp_path / "weights.safetensors").name == change.get("network", "ucn-lite")
    assert 0 < log_of(tmp_path)[0]["losses"]["grouping"] < 50
    (tmp_path / "checkpoint.pt").unlink()


def test_a_processor_without_bfloat16_takes_the_same_step_and_multiplies_in_float32(monkeypatch):
    steps, types = [], []
    for fast in (True, False):
        monkeypatch.setattr("ftea_ros.network.devices._cpu_has_bfloat16", lambda fast=fast: fast)
        torch.manual_seed(0)
        layer = torch.nn.Conv2d(16, 32, 3).to(memory_format=torch.channels_last)
        before, layer.weight.grad = layer.weight.detach().clone(), torch.randn_like(layer.weight)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
            Optimiser(layer).step(0.01)
        steps.append(layer.weight.detach() - before)
        types.append({event.input_dtypes[0] for event in profile.events() if event.name.endswith("mm")})
    assert types == [{"c10::BFloat16"}, {"float"}]
    assert (steps[0] - steps[1]).norm() < 0.05 * steps[0].norm()


def test_torchrun_with_two_processes(scene_folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = [sys.executable, *torchrun.split(), "-m", "ftea_ros", "train", scene_folder, "--out", tmp_path]
    subprocess.run([*command, "--steps", "3", "--batch", "2", "--device", "cpu"], check=True, timeout=200)
    assert [row["step"] for row in log_of(tmp_path)] == [3]


@pytest.mark.parametrize("view", [any_view, close_view])
@pytest.mark.parametrize("seed", range(5))
def test_augmentation_keeps_labels_depth_and_intrinsics_together(view, seed):
    rng, labels = np.random.default_rng(seed), np.zeros((480, 640), np.int32)
    labels[200:260, 350:450] = 7
    frame = Frame(np.zeros((480, 640, 3), np.uint8), 1 - labels / 14, Intrinsics(500, 500, 319.5, 239.5))
    changed, moved = augment(rng, frame, labels, view(rng, labels, (240, 320)), (240, 320))
    (rows, columns), k = np.nonzero(moved), changed.intrinsics
    assert np.ptp(changed.depth[rows, columns]) == 0
    x, y = np.abs(columns - k.cx) / k.fx, (rows - k.cy) / k.fy  # a close view may cut the object, but never moves it
    assert 0.057 < x.min() < x.max() < 0.263 and -0.083 < y.min() < y.max() < 0.043


def test_a_crop_of_something_that_touches_the_lens_does_not_stop_training():
    depth = np.where(np.arange(640) < 320, 0.01, 1) * np.ones((480, 1))
    frame = Frame(np.zeros((480, 640, 3), np.uint8), depth, Intrinsics(500, 500, 319.5, 239.5))
    crop, _ = augment(np.random.default_rng(0), frame, 0 * depth, np.array([0, 0, 200.0, 200]), (192, 192))
    assert not crop.depth.any()


def test_cells_vote_for_their_objects_centre():
    labels = np.zeros((64, 96), np.uint16)
    labels[8:24, 40:80] = 500
    targets = make_targets(np.random.default_rng(0), labels, 4)
    assert targets.centres[targets.owners > 0].unique(dim=0).tolist() == [[59.5, 15.5]]
    assert torch.equal(targets.coverage[targets.cells], targets.owners.float())


def test_the_grouping_loss_is_least_for_separate_objects():
    owners = torch.tensor([[0, 0, 1, 1, 2, 2]])
    apart, merged, split = (torch.eye(4)[rows] for rows in ([0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1], [0, 0, 1, 3, 2, 2]))
    apart, merged, split = (grouping_loss(each.reshape(1, 6, 4), owners) for each in (apart, merged, split))
    assert apart < 0.01 < min(merged, split)


def test_spoiled_frames_stay_out_of_the_source_statistics(frame):
    clean = Inputs.of(frame, (48, 64))
    spoiled = [Inputs.of(spoil(*(np.random.default_rng(seed),) * 2, frame), (48, 64)) for seed in range(6)]
    alone, together = load_network().train(), load_network().train()
    alone(clean)
    with own_statistics(together, 6):
        together(Inputs(*map(torch.cat, zip(clean, *spoiled, strict=True))))
    for one, other in zip(alone.backbones(), together.backbones(), strict=True):
        assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(one.buffers(), other.buffers(), strict=True))
