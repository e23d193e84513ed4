import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from benchmarks.reference_weights import KEYS, reference_weights
from ftea_ros import Frame, InputError, Intrinsics, Segmenter
from ftea_ros.network.base import Clustering
from ftea_ros.network.weights import BUNDLED, BUNDLED_ZOOM, fingerprint, load_network, read_tensors, save_network

FIRST = "fcn.resnet34_8s.conv1.weight"


@pytest.fixture(scope="module")
def nvidia():
    return reference_weights()


@pytest.fixture(scope="module")
def checkpoint(nvidia, tmp_path_factory):
    """As saved in 2020: the old container, wrapped, and from DataParallel."""
    path = tmp_path_factory.mktemp("nvidia") / "rgbd_add.checkpoint.pth"
    torch.save({"model": {f"module.{k}": v for k, v in nvidia.items()}}, path, _use_new_zipfile_serialization=False)
    return path


@pytest.fixture(scope="module")
def reference_frame():
    y, x = np.mgrid[:96, :128]
    rgb = ((3 * x + 5 * y)[..., None] + 40 * np.arange(3)) % 256
    depth = np.where((x + y) % 11, 600 + (2 * x + 7 * y) % 400, 0)
    return Frame(rgb.astype(np.uint8), depth.astype(np.uint16), Intrinsics(105, 105, 63.5, 47.5))


def test_resnet34_matches_upstreams_embeddings(checkpoint, reference_frame):
    embeddings = Segmenter(checkpoint, "cpu", "float32").embed(reference_frame)
    for pixel in json.loads(KEYS.with_name("ucn_forward.json").read_text())["pixels"]:
        np.testing.assert_allclose(embeddings[pixel["row"], pixel["col"]], pixel["embedding"], atol=1e-4, rtol=0)


def test_resnet34_segments_refines_and_adapts(checkpoint):
    rgb, depth = np.zeros((101, 131, 3), np.uint8), np.full((101, 131), 0.5)
    rgb[20:70, 30:80], depth[20:70, 30:80] = 255, 9
    segmenter = Segmenter(checkpoint, adapt="ftea", refine=True, refine_weights=checkpoint)
    before = fingerprint(segmenter.network)
    assert segmenter.segment(Frame(rgb, depth, Intrinsics(105, 105, 65, 50))).labels.shape == (101, 131)
    assert segmenter.adapt().state == "adapting"
    assert fingerprint(segmenter.network) != before


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (
            lambda t: {k: v for k, v in t.items() if k != "fcn.resnet34_8s.fc.bias"},
            r"1 missing \(fcn.resnet34_8s.fc.bias",
        ),
        (lambda t: {**t, "extra": torch.ones(1)}, r"1 unexpected \(extra"),
        (lambda t: {**t, FIRST: t[FIRST][:5]}, r"wrong shape.*\(5, 3, 7, 7\)"),
        (lambda t: {**t, FIRST: t[FIRST] * torch.nan}, "not finite"),
        (lambda t: {FIRST: t[FIRST]}, "colour-only or depth-only"),
        (lambda t: {FIRST: torch.ones(64, 6, 7, 7)}, "early-fusion"),
        (lambda t: [1, 2], "not a state dict"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(nvidia, tmp_path, spoil, reason):
    torch.save(spoil(nvidia), tmp_path / "model.pth")
    with pytest.raises(InputError, match=reason):
        load_network(tmp_path / "model.pth")
    (tmp_path / "model.pth").unlink()


def test_the_concatenating_variant_is_refused_by_its_name(checkpoint, tmp_path):
    (tmp_path / "rgbd_cat.pth").symlink_to(checkpoint)
    with pytest.raises(InputError, match="concatenating"):
        load_network(tmp_path / "rgbd_cat.pth")


def test_loading_never_runs_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model.pth").write_bytes(pickle.dumps(Touch(), protocol=2))
    with pytest.raises(InputError, match="could run code"):
        load_network(tmp_path / "model.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("length", [0, 5, 100, 1_000_000])
def test_a_cut_file_is_refused(checkpoint, tmp_path, length):
    for whole in (BUNDLED, checkpoint):
        with whole.open("rb") as file:
            (tmp_path / "cut").write_bytes(file.read(length))
        with pytest.raises(InputError, match="cut"):
            load_network(tmp_path / "cut")


def test_our_files_keep_their_values_and_clustering(tmp_path):
    network = load_network()
    network.clustering = Clustering(kappa=7)
    save_network(network, tmp_path / "copy.safetensors")
    copy = load_network(tmp_path / "copy.safetensors")
    assert (fingerprint(copy), copy.clustering) == (fingerprint(network), network.clustering)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": "2"}, "format version 2"),
        ({"network": "unet"}, "known network"),
        ({"clustering": '{"kappa": "high"}'}, "known network"),
    ],
)
def test_a_file_from_another_version_is_refused(tmp_path, change, reason):
    tensors, metadata = read_tensors(BUNDLED)
    safetensors.torch.save_file(tensors, tmp_path / "other", {**metadata, **change})
    with pytest.raises(InputError, match=reason):
        load_network(tmp_path / "other")


@pytest.mark.parametrize("path", [BUNDLED, BUNDLED_ZOOM])
def test_the_bundled_weights_are_small(path):
    assert path.stat().st_size < 15e6
    assert sum(parameter.numel() for parameter in load_network(path).parameters()) < 7e6
