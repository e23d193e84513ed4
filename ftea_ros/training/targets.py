"""What a label image asks of a network's cells."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

MAX_OBJECTS = 40  # with the background; the smallest beyond these are foreground only
_SAMPLES, _EDGE_SAMPLES = 448, 160


class Targets(NamedTuple):
    """Cells are flat indices into the h x w grid."""

    objects: Tensor  # h w: the object at the middle of each cell, 0 for the background
    coverage: Tensor  # h w: the share of each cell that objects cover
    emphasis: Tensor  # h w: the weight of each cell's gate
    cells: Tensor  # N cells, drawn so that small objects count
    owners: Tensor  # N: each one's object, 0 for the background
    centres: Tensor  # N x 2 of that object, in pixels
    sizes: Tensor  # N: about its width, from its pixels' spread
    edge_cells: Tensor  # M cells, most of them at a boundary
    kinship: Tensor  # M x pixels of a cell x 9: the share of each cell around that has that pixel's label


def make_targets(rng: Generator, labels: np.ndarray, stride: int) -> Targets:
    height, width = labels.shape[0] // stride, labels.shape[1] // stride
    counts = np.bincount(labels.ravel())
    by_area = 1 + np.argsort(-counts[1:], kind="stable")
    rank = np.zeros(len(counts), np.uint8)
    rank[by_area] = np.minimum(np.arange(1, len(counts)), MAX_OBJECTS)
    labels = rank[labels]
    blocks = labels.reshape(height, stride, width, stride).swapaxes(1, 2).reshape(height * width, -1)
    owner = labels[stride // 2 :: stride, stride // 2 :: stride].ravel()
    purity, coverage = (blocks == owner[:, None]).mean(1), (blocks > 0).mean(1)

    rows, columns = np.nonzero(labels)
    ids = labels[rows, columns]
    area = np.maximum(np.bincount(ids, minlength=MAX_OBJECTS + 1), 1)
    centres = np.column_stack([np.bincount(ids, along, MAX_OBJECTS + 1) for along in (columns, rows)]) / area[:, None]
    squares = np.bincount(ids, columns**2 + rows**2, MAX_OBJECTS + 1) / area - (centres**2).sum(1)
    sizes = 2.5 * np.sqrt(squares.clip(1))
    # An object that another cuts in two is spread wide for its area, and is the hardest to hold together.
    difficulty = (sizes**2 / area).clip(1, 3) / np.maximum(area, 150) ** 0.4

    grid = owner.reshape(height, width)
    near_edge = (cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0).ravel()
    chance = np.where(owner > 0, purity**2 * difficulty[owner], 0) * (owner < MAX_OBJECTS)
    background = (coverage == 0) * (1 + 5.0 * near_edge)
    chance = 0.9 * chance / (chance.sum() + 1e-9) + 0.1 * background / (background.sum() + 1e-9) + 1e-12
    cells = rng.choice(len(owner), _SAMPLES, p=chance / chance.sum())
    owners = np.where(owner[cells] < MAX_OBJECTS, owner[cells], 0)

    chance = (purity < 1) + 0.3 * near_edge + 0.15 * (owner > 0) + 0.003
    edge_cells = rng.choice(len(owner), _EDGE_SAMPLES, p=chance / chance.sum())
    indices = np.pad(np.arange(len(owner)).reshape(height, width), 1, mode="edge")
    around = np.lib.stride_tricks.sliding_window_view(indices, (3, 3))[np.divmod(edge_cells, width)].reshape(-1, 9)
    ids_a_cell = MAX_OBJECTS + 1
    shares = np.bincount(
        (np.arange(around.size)[:, None] * ids_a_cell + blocks[around.ravel()]).ravel(),
        minlength=around.size * ids_a_cell,
    )
    kinship = (
        np.take_along_axis(shares.reshape(-1, 9, ids_a_cell), blocks[edge_cells][:, None], 2).swapaxes(1, 2) / stride**2
    )

    arrays = owner, coverage, 1 + 2.0 * near_edge, cells, owners, centres[owners], sizes[owners], edge_cells, kinship
    return Targets(*(torch.from_numpy(a.astype(np.float32 if a.dtype.kind == "f" else np.int64)) for a in arrays))
