"""Grouping a network's cells into objects."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.grouping.mean_shift import Modes, find_modes
from ftea_ros.network.base import Network

_MAX_POINTS = 1000  # of the foreground, to find the modes on
_SHARPNESS = 8.0
_LARGE = 0.1  # of the frame
_STRAY = 0.4  # a cell less like its mode than this is left to its neighbours


class Groups(NamedTuple):
    """K clusters, of which the first is the background."""

    scores: Tensor  # h x w x K. A cell belongs to its highest, and so does a pixel after upsampling.
    cohesion: Tensor  # K in [0, 1]: how well each cluster's cells agree that they are one object


def group_cells(network: Network, field: Tensor) -> Groups:
    """Cluster one frame's h x w field."""
    foreground = network.foreground(field)
    return _group_all(network, field) if foreground is None else _group_foreground(network, field, foreground)


def _group_all(network: Network, field: Tensor) -> Groups:
    """UCN's own way: every pixel is clustered, and the largest cluster is the background."""
    vectors = network.vectors(field)
    # On the cells alone, mean shift misses the blends along boundaries that join modes at full size.
    points = functional.interpolate(vectors.permute(2, 0, 1)[None], scale_factor=2, mode="bilinear", align_corners=True)
    modes = find_modes(functional.normalize(points[0].flatten(1).T.contiguous()), network.clustering)
    scores = _best_mode(vectors.flatten(0, 1), modes)
    best, labels = scores.max(1)
    sizes = torch.bincount(labels, minlength=scores.shape[1])
    order = sizes.argsort(descending=True, stable=True)
    cohesion = _cluster_means(best / vectors.norm(dim=-1).flatten().clamp(min=1e-12), labels, sizes)
    return Groups(scores[:, order].unflatten(0, field.shape[:2]), cohesion[order])


def _group_foreground(network: Network, field: Tensor, foreground: Tensor) -> Groups:
    """With a gate, only objects need clustering, and one that fills the frame is still an object."""
    gate = foreground.flatten()
    cells = (gate > 0.15).nonzero()[:, 0]
    embeddings, sure = network.object_vectors(field.flatten(0, 1)[cells]), gate[cells] > 0.5
    least = max(1, network.clustering.min_area * len(gate))
    nothing = Groups(torch.ones_like(foreground)[..., None], gate.new_ones(1))
    if sure.sum() < least:
        return nothing
    points = embeddings[sure]
    similarity = _best_mode(embeddings, find_modes(points[:: -(-len(points) // _MAX_POINTS)], network.clustering))
    labels = similarity.argmax(1)
    sizes = torch.bincount(labels[sure], minlength=similarity.shape[1])
    # A real object's gate is near 1 all over. Table edges, cables and shadows only creep past one half.
    # Those are small, though. What fills the view has no outline to be sure by, so less is asked of it.
    asked = network.clustering.min_foreground - (sizes / len(gate) - _LARGE).clamp(0, 0.3)
    real = _cluster_means(gate[cells][sure], labels[sure], sizes) >= asked
    gate = gate.index_fill(0, cells[~real[labels] & (sizes >= least)[labels]], 0)
    sure &= gate[cells] > 0
    kept = (sizes * real).argsort(descending=True, stable=True)[: int((sizes * real >= least).sum())]
    if not len(kept):
        return nothing
    similarity = similarity[:, kept]
    best, labels = similarity.max(1)
    claim = gate[cells] * (best / _STRAY).clamp(0, 1) ** 2
    scores = gate.new_zeros(len(gate), len(kept) + 1)
    scores[:, 0] = 1 - gate
    scores[cells, 1:] = claim[:, None] * torch.exp(_SHARPNESS * (similarity - best[:, None]))
    cohesion = _cluster_means(
        (best * gate[cells])[sure], labels[sure], torch.bincount(labels[sure], minlength=len(kept))
    )
    return Groups(scores.unflatten(0, field.shape[:2]), functional.pad(cohesion, (1, 0), value=1))


def _best_mode(vectors: Tensor, modes: Modes) -> Tensor:
    """N x K: each vector's dot product with the nearest mode of each cluster."""
    products = modes.vectors @ vectors.T
    best = products.new_full((int(modes.clusters.max()) + 1, len(vectors)), -torch.inf)
    return best.scatter_reduce_(0, modes.clusters[:, None].expand_as(products), products, "amax").T


def _cluster_means(values: Tensor, labels: Tensor, sizes: Tensor) -> Tensor:
    return (values @ functional.one_hot(labels, len(sizes)).float() / sizes.clamp(min=1)).clamp(0, 1)
