"""Von Mises-Fisher mean shift on unit vectors, on whichever device they are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.network.base import Clustering

_SETTLED = 1e-4  # 1 - cos; modes that move less than this in a round stay where they are


class Modes(NamedTuple):
    vectors: Tensor  # S x C, one for each seed
    clusters: Tensor  # S: the cluster that each belongs to, numbered from 0 without gaps


def find_modes(points: Tensor, settings: Clustering, first: int = 0) -> Modes:
    """The modes of N x C points. Seeding starts at point `first`, so nothing is random."""
    modes = _spread_seeds(points, settings, first)
    for _ in range(settings.rounds):
        kernel = (modes @ points.T).sub_(1).mul_(settings.kappa).exp_()
        previous, modes = modes, functional.normalize(kernel @ points, dim=1)
        if (previous * modes).sum(1).min() > 1 - _SETTLED:
            break
    near = (1 - modes @ modes.T) / 2 <= settings.merge_distance
    return Modes(modes, torch.from_numpy(_merge(near.cpu().numpy())).to(points.device))


def _spread_seeds(points: Tensor, settings: Clustering, first: int) -> Tensor:
    """Each seed is the point farthest from all before it."""
    chosen, nearest = [first], points @ points[first]
    while len(chosen) < settings.seeds:
        similarity, farthest = nearest.min(0)
        if (1 - float(similarity)) / 2 <= settings.seed_distance:
            break
        chosen.append(int(farthest))
        nearest = torch.maximum(nearest, points @ points[chosen[-1]])
    return points[chosen]


def _merge(near: np.ndarray) -> np.ndarray:
    """Each mode still alone gathers those near it, into the commonest cluster among them or a new one."""
    clusters = np.full(len(near), -1)
    for mode in range(len(near)):
        if clusters[mode] < 0:
            gathered = near[mode]
            gathered[mode] = True
            known = clusters[gathered & (clusters >= 0)]
            clusters[gathered] = np.bincount(known).argmax() if known.size else clusters.max() + 1
    return np.unique(clusters, return_inverse=True)[1]
