import numpy as np
import pytest
import torch
from torch.nn import functional

from benchmarks.dense_mean_shift import dense_labels, upsampled
from ftea_ros.evaluation.metrics import score
from ftea_ros.grouping.mean_shift import find_modes
from ftea_ros.grouping.pixels import group_pixels
from ftea_ros.network.base import Clustering, Fields
from ftea_ros.network.resnet import UcnResnet34


@pytest.mark.parametrize("seed", range(10))
def test_on_the_same_points_it_is_the_dense_one(seed):
    torch.manual_seed(seed)
    centres = functional.normalize(torch.randn(2 + seed, 32))
    points = functional.normalize(centres[torch.randint(len(centres), (2000,))] + 0.07 * torch.randn(2000, 32))
    modes = find_modes(points, Clustering(), first=seed)
    fast, dense = modes.clusters[(points @ modes.vectors.T).argmax(1)], dense_labels(points, seed)
    assert len(torch.stack([fast, dense]).unique(dim=1).T) == len(fast.unique()) == len(dense.unique()) == len(centres)


@pytest.mark.parametrize("count", [1, 50])
def test_identical_points_are_one_cluster(count):
    assert find_modes(torch.eye(8)[:1].expand(count, 8), Clustering()).clusters.unique().tolist() == [0]


def test_dense_reproduces_upstream_and_fast_is_as_close_as_another_seed(shared):
    cases, network = np.load(shared / "reference/mean_shift_cases.npz"), UcnResnet34()
    reseeded, fast = [], []
    for name in ("test24", "test48", "test60"):
        features, upstream = torch.from_numpy(cases[f"{name}_features"]).float(), cases[f"{name}_labels"]
        pixels = upsampled(features)
        assert np.array_equal(dense_labels(pixels, int(cases[f"{name}_first_seed"])).reshape(480, 640), upstream)
        reseeded.append(score(dense_labels(pixels, 12345).reshape(480, 640).numpy(), upstream)["overlap_f"])
        masks = group_pixels(network, Fields(features.permute(1, 2, 0)[None]), (480, 640))
        fast.append(score(masks.labels.numpy(), upstream)["overlap_f"])
    assert np.mean(fast) > np.mean(reseeded) - 3
