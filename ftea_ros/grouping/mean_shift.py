"""Von Mises-Fisher mean shift on unit vectors, on whichever device they are."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.network.base import Clustering
from ftea_ros.network.shortcuts import at_least, surely

_SETTLED = 1e-4  # 1 - cos; modes that move less than this in a round stay where they are
_LONGEST_CHAIN = 8  # of modes that are each near the next, and not near the one after


class Modes(NamedTuple):
    vectors: Tensor  # S x C, one for each seed
    clusters: Tensor  # S: the cluster that each belongs to, numbered from 0 without gaps

    def similarity(self, vectors: Tensor) -> Tensor:
        """N x K: each vector's dot product with the nearest mode of each cluster. Far below 0 if that has none."""
        products = self.vectors @ vectors.T
        best = products.new_full((at_least(self.clusters.max() + 1, len(self.clusters)), len(vectors)), -1e4)
        return best.scatter_reduce_(0, self.clusters[:, None].expand_as(products), products, "amax").T


def find_modes(points: Tensor, settings: Clustering, first: int = 0) -> Modes:
    """The modes of N x C points. Seeding starts at point `first`, so nothing is random. Zero vectors are no points."""
    modes, needed = _spread_seeds(points, settings, first)
    settled = needed.new_zeros(())
    for _ in range(settings.rounds):
        kernel = (modes @ points.T).sub_(1).mul_(settings.kappa).exp_()
        previous, modes = modes, torch.where(settled, modes, functional.normalize(kernel @ points, dim=1))
        if surely(settled := (previous * modes).sum(1).min() > 1 - _SETTLED):
            break
    near = (1 - modes @ modes.T) / 2 <= settings.merge_distance
    return Modes(modes, _merge(near & needed & needed[:, None], needed))


def _spread_seeds(points: Tensor, settings: Clustering, first: int) -> tuple[Tensor, Tensor]:
    """Each seed is the point farthest from all before it. Also gives which were needed; the rest repeat the first."""
    seeds, least = [points[first : first + 1]], 1 - 2 * settings.seed_distance
    nearest = (points @ points[first]).masked_fill_(points.norm(dim=1) == 0, 1)
    needed = [nearest.new_ones(1, dtype=torch.bool)]
    while len(seeds) < settings.seeds:
        similarity, farthest = nearest.min(0, keepdim=True)
        if surely(covered := similarity >= least):
            break
        seeds.append(points.index_select(0, farthest))
        needed.append(~covered)
        nearest = torch.maximum(nearest, points @ seeds[-1][0])
    used = torch.cat(needed)
    return torch.where(used[:, None], torch.cat(seeds), seeds[0]), used


def _merge(near: Tensor, needed: Tensor) -> Tensor:
    """In turn, each mode still alone gathers those near it. It joins the earlier one that it takes most from, if any.

    That is UCN's rule, put so that all modes take their turn at once.
    """
    index = torch.arange(len(near), device=near.device)
    near, leads = near | (index == index[:, None]), needed
    for _ in range(_LONGEST_CHAIN):
        before, leads = leads, needed & ~(near.tril(-1) & leads).any(1)
        if surely((before == leads).all()):
            break
    gathers = near & leads[:, None]
    holder = (gathers * (index[:, None] + 1)).cummax(0).values  # of each mode after each turn, counted from 1
    taken = holder.new_zeros(len(near), len(near) + 1).scatter_add_(
        1, functional.pad(holder[:-1], (0, 0, 1, 0)), gathers.long()
    )
    most, source = taken[:, 1:].max(1)
    root = torch.where(most > 0, source, index)
    for _ in range(len(near).bit_length()):
        root = root[root]
    return without_gaps(root[torch.where(holder[-1] > 0, holder[-1] - 1, index * needed)])


def without_gaps(numbers: Tensor) -> Tensor:
    """N numbers under N, renumbered from 0 in the same order."""
    return torch.zeros_like(numbers).index_fill_(0, numbers, 1).cumsum(0)[numbers] - 1
