import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from ftea_ros import Frame, Segmenter, recipe
from ftea_ros.adaptation.batch_norms import BatchNorms
from ftea_ros.adaptation.guard import agreement
from ftea_ros.adaptation.objectives import confident
from ftea_ros.adaptation.recipes import RECIPES
from ftea_ros.adaptation.statistics import Statistics
from ftea_ros.network.base import Inputs
from ftea_ros.network.resnet import UcnResnet34
from ftea_ros.network.weights import load_network, save_network


def changed(adapt, frame, weights=None):
    """The names of the tensors that one step moves."""
    segmenter, source = Segmenter(weights, "cpu", adapt=adapt), load_network(weights).state_dict()
    segmenter.segment(frame)
    assert segmenter.adapt().steps == 1, segmenter.status.reason
    return {name for name, value in segmenter.network.state_dict().items() if not value.equal(source[name])}


@pytest.fixture(scope="module")
def resnet(tmp_path_factory, frame):
    """Random weights, with statistics that suit them."""
    torch.manual_seed(0)
    network, path = UcnResnet34(), tmp_path_factory.mktemp("resnet") / "weights.safetensors"
    for module in network.modules():
        module.momentum = 1.0
    with torch.no_grad():
        network(Inputs.of(frame, (96, 128)))
    save_network(network, path)
    return path


@pytest.mark.parametrize("name", sorted(RECIPES.keys() - {"off"}))
def test_every_recipe_works_with_the_published_network_too(resnet, frame, name):
    small = Frame(frame.rgb[::5, ::5], frame.depth[::5, ::5], frame.intrinsics.scaled(0.2, 0.2))
    assert {key.split(".")[0] for key in changed(recipe(name, threshold=1, learning_rate=0.01), small, resnet)} == {
        "fcn",
        "fcn_depth",
    }


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ("rgb=false,head=false,blocks=2", {"depth.0", "depth.1"}),
        ("depth=false,head=false,blocks=1", {"rgb.0"}),
    ],
)
def test_the_settings_choose_what_adapts(frame, settings, parts):
    assert {".".join(key.split(".")[:2]) for key in changed(f"ftea,{settings}", frame)} == parts


def test_kernels_learn_only_if_asked_and_predictions_use_them(frame):
    adapt = recipe("tent", rgb=False, depth=False, kernels=True, learning_rate=0.1)
    moved = changed(adapt, frame)
    assert {"head.votes.weight", "head.mix8.0.weight"} <= moved and all(key.startswith("head.") for key in moved)
    segmenter = Segmenter(adapt=adapt, device="cpu", precision="float32")
    segmenter.segment(frame)
    segmenter.adapt()
    inputs = Inputs.of(frame, (240, 320))
    with torch.no_grad(), segmenter._adapter.observing():
        assert torch.allclose(segmenter._first.predictor(inputs).fused, segmenter.network(inputs).fused, atol=0.02)


def test_tent_predicts_with_the_frames_own_statistics(frame):
    segmenter, inputs = Segmenter(adapt="tent", device="cpu", precision="float32"), Inputs.of(frame, (240, 320))
    assert torch.allclose(segmenter._first.predictor(inputs).fused, load_network().train()(inputs).fused, atol=0.02)


def test_dynamic_statistics_follow_the_papers_equations():
    norms = BatchNorms(layer := torch.nn.BatchNorm2d(2), [[layer]])
    seen = torch.tensor([[3.0, 3.0], [4.0, 4.0]])
    after = Statistics(norms.source[:2], torch.zeros(2)).after(norms, seen, recipe("dynamic"))
    normal = torch.distributions.Normal
    distance = torch.distributions.kl_divergence(normal(0, 1), normal(3, 2)) + torch.distributions.kl_divergence(
        normal(3, 2), normal(0, 1)
    )
    assert after.beta.tolist() == pytest.approx([0.005 * (1 - np.exp(-0.1 * distance.item()))] * 2, rel=0.002)


def test_the_filter_keeps_confident_pixels_and_the_status_gives_their_share(frame):
    assert confident(torch.tensor([[9.0, 0, 0], [1, 1, 0], [0, 0, 0]]), 0.3).tolist() == [True, False, False]
    assert confident(torch.zeros(2, 3), 1).all()
    (segmenter := Segmenter(adapt="dynamic")).segment(frame)
    assert 0.8 < segmenter.adapt().kept_pixels < 1


@pytest.mark.parametrize("seed", range(3))
def test_agreement_ignores_numbering_and_sees_lost_and_ghost_objects(seed):
    labels = torch.from_numpy(np.random.default_rng(seed).choice(6, (60, 80), p=[0.8] + [0.04] * 5))
    assert agreement(labels, (labels + 2) % 6) == pytest.approx(1)
    assert (
        agreement(labels, 0 * labels) == pytest.approx(agreement(0 * labels, labels))
        and agreement(labels, 0 * labels) < 0.6
    )


def test_settings_can_be_written_as_text():
    assert recipe(" FTEA, k=1, guard=True, pull=1e-2") == recipe("ftea", k=1, guard=True, pull=0.01)


def test_the_example_adapts_a_network_with_classes_and_its_guard_skips_noise():
    with torch.random.fork_rng():
        names = runpy.run_path(str(Path(__file__).parents[2] / "examples/adapt_any_network.py"))
    assert names["adapted"] > 0.9 > 0.7 > names["frozen"]
    names["adapter"].predict(torch.rand(1, 3, 64, 64))
    assert "noise" in names["adapter"].adapt().reason
