"""Joining the clusters that are pieces of one object."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

from ftea_ros.grouping.cells import Groups
from ftea_ros.network.links import Cells, Linker, nearby_pairs


def join_pieces(linker: Linker, cells: Cells, groups: Groups, threshold: float) -> Groups:
    """A link that is in doubt, made or not, lowers the cohesion of both sides."""
    count = groups.scores.shape[-1]
    if count < 3:
        return groups
    labels = groups.scores.max(-1).indices
    pairs = nearby_pairs(cells, labels, count)
    (first, second), chances = pairs.indices.cpu().numpy(), linker(pairs.features).sigmoid().cpu().numpy()
    areas = np.bincount(labels.flatten().cpu().numpy(), minlength=count) + 1
    owners, weights = np.arange(count), np.minimum(areas[first], areas[second])
    for link in np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > threshold)]:
        low, high = sorted(owners[[first[link], second[link]]])
        # A sliver that suits two objects must not chain them together, so all pairs across the two have a say.
        across = (np.minimum(owners[first], owners[second]) == low) & (
            np.maximum(owners[first], owners[second]) == high
        )
        if np.average(chances[across], weights=weights[across]) > 0.6 * threshold:
            owners[owners == high] = low
    owners = np.unique(owners, return_inverse=True)[1]
    sizes = np.bincount(owners, areas)
    cohesion = np.bincount(owners, areas * groups.cohesion.cpu().numpy()) / sizes
    wrong = np.where(owners[first] == owners[second], 1 - chances, chances)
    for side in (owners[first], owners[second]):
        np.multiply.at(cohesion, side, 1 - wrong * np.minimum(1, weights / sizes[side]))
    members = functional.one_hot(torch.from_numpy(owners)).to(groups.scores)
    return Groups(
        (groups.scores @ members).minimum(groups.scores.amax(-1, keepdim=True)),
        torch.from_numpy(cohesion).to(groups.cohesion),
    )
