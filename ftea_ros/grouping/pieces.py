"""Joining the clusters that are pieces of one object."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.grouping.cells import Groups
from ftea_ros.grouping.mean_shift import without_gaps
from ftea_ros.network.links import Cells, Linker, nearby_pairs
from ftea_ros.network.shortcuts import at_least, surely

_ROUNDS = 12  # in each, an object gains at least its likeliest piece


def join_pieces(linker: Linker, cells: Cells, groups: Groups, threshold: float) -> Groups:
    """A link that is in doubt, made or not, lowers the confidence of both sides."""
    count = groups.scores.shape[-1]
    if count < 3:
        return groups
    labels = groups.scores.max(-1).indices
    pairs = nearby_pairs(cells, labels, count)
    chances = torch.where(pairs.near, linker(pairs.features).sigmoid(), 0)
    areas = chances.new_ones(count).index_add_(0, labels.flatten(), chances.new_ones(labels.numel()))
    weights = areas[pairs.indices].amin(0) * pairs.near
    owners = _owners(pairs.indices, chances, weights, threshold, count)
    members = functional.one_hot(owners, at_least(owners.max() + 1, count)).to(groups.scores)
    sizes, sides = (areas @ members).clamp(min=1), owners[pairs.indices]
    wrong = torch.where(sides[0] == sides[1], 1 - chances, chances)
    doubts = 1 - wrong * (weights / sizes[sides]).clamp(max=1)
    confidence = ((areas * groups.confidence) @ members / sizes).scatter_reduce(
        0, sides.flatten(), doubts.flatten(), "prod"
    )
    return Groups((groups.scores @ members).minimum(groups.scores.amax(-1, keepdim=True)), confidence)


def _owners(pairs: Tensor, chances: Tensor, weights: Tensor, threshold: float, count: int) -> Tensor:
    """Each cluster's object. In a round, the objects that are each other's likeliest link join."""
    owners = index = torch.arange(count, device=pairs.device)
    for _ in range(_ROUNDS):
        low, high = owners[pairs].sort(0).values
        slots, likely = low * count + high, (chances > threshold) & (low != high)
        if surely(~likely.any()):
            break
        # A sliver that suits two objects must not chain them together, so all pairs across the two have a say.
        vote = chances.new_zeros(count**2).index_add_(0, slots, weights * (chances - 0.6 * threshold))
        links = torch.zeros_like(vote).scatter_reduce_(0, slots, chances * likely, "amax") * (vote > 0)
        best, partner = links.view(count, count).maximum(links.view(count, count).T).max(1)
        if surely(best.max() == 0):
            break
        owners = torch.where((best > 0) & (partner[partner] == index), index.minimum(partner), index)[owners]
    return without_gaps(owners)
