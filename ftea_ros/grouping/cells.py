"""Grouping a network's cells into objects."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.grouping.mean_shift import find_modes
from ftea_ros.network.base import Network
from ftea_ros.network.shortcuts import among, surely

_MAX_POINTS = 1000  # of the foreground, to find the modes on
_FAINT = 0.15  # a cell with a lower gate belongs to no object
_SHARPNESS = 8.0
_LARGE = 0.1  # of the frame
_STRAY = 0.4  # a cell less like its mode than this is left to its neighbours


class Groups(NamedTuple):
    """K clusters, of which the first is the background. The last may be empty."""

    scores: Tensor  # h x w x K. A cell belongs to its highest, and so does a pixel after upsampling.
    confidence: Tensor  # K in [0, 1]: how well each cluster's cells agree that they are one object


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
    scores = modes.similarity(vectors.flatten(0, 1))
    best, labels = scores.max(1)
    closeness = best / vectors.norm(dim=-1).flatten().clamp(min=1e-12)
    sizes, confidence = _cluster_means(closeness, labels, torch.ones_like(best), scores.shape[1])
    order = sizes.argsort(descending=True, stable=True)
    return Groups(scores[:, order].unflatten(0, field.shape[:2]), confidence[order])


def _group_foreground(network: Network, field: Tensor, foreground: Tensor) -> Groups:
    """With a gate, only objects need clustering, and one that fills the frame is still an object."""
    count, settings = foreground.numel(), network.clustering
    faint = functional.threshold(foreground.flatten(), _FAINT, 0)
    cells, least = among(faint > 0), max(1, settings.min_area * count)
    gate, embeddings = faint[cells], network.object_vectors(field.flatten(0, 1)[cells])
    sure, nothing = gate > 0.5, Groups(torch.ones_like(foreground)[..., None], gate.new_ones(1))
    if surely(sure.sum() < least):
        return nothing
    drawn = sure & ((sure.cumsum(0) - 1) % (sure.sum() / _MAX_POINTS).ceil().clamp(min=1) == 0)
    some = among(drawn, _MAX_POINTS)
    similarity = find_modes(embeddings[some] * drawn[some, None], settings).similarity(embeddings)
    labels = similarity.max(1).indices
    sizes, certainty = _cluster_means(gate, labels, sure, similarity.shape[1])
    # A real object's gate is near 1 all over. Table edges, cables and shadows only creep past one half.
    # Those are small, though. What fills the view has no outline to be sure by, so less is asked of it.
    real, large = certainty >= settings.min_foreground - (sizes / count - _LARGE).clamp(0, 0.3), sizes >= least
    gate = gate * (real | ~large)[labels]
    if surely(~(kept := real & large).any()):
        return nothing
    order = (sizes * real).argsort(descending=True, stable=True)
    order = order[among(kept[order])]
    similarity = torch.where(kept[order], similarity[:, order], -1e4)
    best, labels = similarity.max(1)
    gate = gate * kept.any()
    claim = gate * (best / _STRAY).clamp(0, 1) ** 2
    claims = claim[:, None] * torch.exp(_SHARPNESS * (similarity - best[:, None]))
    scores = functional.pad((1 - foreground.flatten() + faint)[:, None], (0, len(order)))
    scores.index_add_(0, cells, torch.cat([-gate[:, None], claims], 1))
    _, confidence = _cluster_means(best * gate, labels, gate > 0.5, len(order))
    return Groups(scores.unflatten(0, field.shape[:2]), functional.pad(confidence, (1, 0), value=1))


def _cluster_means(values: Tensor, labels: Tensor, counted: Tensor, clusters: int) -> tuple[Tensor, Tensor]:
    """Each cluster's size and mean value, over the cells that are counted."""
    sizes, sums = (values.new_zeros(clusters).index_add_(0, labels, each * counted) for each in (1.0, values))
    return sizes, (sums / sizes.clamp(min=1)).clamp(0, 1)
