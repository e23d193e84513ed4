from math import exp, log, log2, sqrt

import pytest
import torch

from ftea_ros.adaptation.batch_norms import divergence
from ftea_ros.adaptation.objectives import ckd, cohesion, neo, similarities


def softmax(values, temperature=1):
    weights = [exp(value / temperature) for value in values]
    return [weight / sum(weights) for weight in weights]


def test_similarities_are_cosines_to_the_cluster_means():
    found = similarities(torch.tensor([[1.0, 0], [0, 1], [-1, 0]]), torch.tensor([0, 0, 1]))
    assert found.flatten().tolist() == pytest.approx([sqrt(0.5), -1, sqrt(0.5), 0, -sqrt(0.5), 1])


@pytest.mark.parametrize("k", [1, 2, 3, 9])
def test_neo_sums_the_k_nearest_terms_of_a_softmax_over_all_clusters(k):
    expected = -sum(p * log2(p) for p in softmax([1, 0.5, -1])[:k])
    assert neo(torch.tensor([[0.5, -1, 1]]), k).item() == pytest.approx(expected)


def test_neo_of_a_pixel_halfway_between_two_clusters_is_one_bit():
    assert neo(torch.tensor([[0.3, 0.3]])).item() == pytest.approx(1)


@pytest.mark.parametrize("temperature", [1, 0.25])
def test_ckd_is_the_mean_kl_from_the_fused_stream_in_nats(temperature):
    rows = [1, 0, -0.5], [0.2, 0.4, 0], [0.9, -1, 0.3]
    fused, *students = (softmax(row, temperature) for row in rows)
    expected = sum(p * log(p / q) for student in students for p, q in zip(fused, student, strict=True)) / 2
    assert ckd(*(torch.tensor([row]) for row in rows), temperature).item() == pytest.approx(expected, rel=1e-5)


def test_the_teacher_takes_no_gradient():
    fused, rgb, depth = (torch.tensor([[value, 0.0]], requires_grad=True) for value in (1.0, 0.2, -0.3))
    ckd(fused, rgb, depth).sum().backward()
    assert fused.grad is None and rgb.grad[0, 0] < 0 and depth.grad[0, 0] < 0


def test_centroids_take_a_gradient():
    embeddings = torch.tensor([[1.0, 0], [0.6, 0.8], [-1, 0]], requires_grad=True)
    neo(similarities(embeddings, torch.tensor([0, 0, 1])))[0].backward()
    assert embeddings.grad[1].abs().sum() > 0


@pytest.mark.parametrize("seed", range(10))
def test_the_losses_are_never_negative_and_ignore_the_order_of_clusters(seed):
    torch.manual_seed(seed)
    streams, order = torch.rand(3, 50, 2 + seed) * 2 - 1, torch.randperm(2 + seed)
    assert (neo(streams[0]) > 0).all() and (ckd(*streams) > -1e-6).all()
    assert torch.allclose(neo(streams[0, :, order]), neo(streams[0]))
    assert torch.allclose(ckd(*streams[..., order]), ckd(*streams), atol=1e-6)
    assert ckd(streams[0], streams[0], streams[0]).abs().max() < 1e-6


def test_divergence_is_both_kl_directions():
    one, other = torch.distributions.Normal(1.0, 2.0), torch.distributions.Normal(-0.5, 3.0)
    expected = torch.distributions.kl_divergence(one, other) + torch.distributions.kl_divergence(other, one)
    assert divergence(torch.tensor([1.0, 4]), torch.tensor([-0.5, 9])).item() == pytest.approx(expected.item(), 1e-3)


def test_cohesion_is_an_objects_distance_from_its_own_centroid_and_leaves_the_background():
    similarity = torch.tensor([[0.5, 0.9, 0.0], [0.1, 0.7, 0.9], [0.0, 0.2, 1.0]])
    assert cohesion(similarity, torch.tensor([0, 1, 2])).tolist() == pytest.approx([0, 0.3, 0])
