"""What one frame has to teach."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ftea_ros.adaptation.objectives import ckd, neo, similarities
from ftea_ros.adaptation.recipes import Recipe
from ftea_ros.grouping.cells import group_cells
from ftea_ros.network.base import Fields, Inputs, Network

_CELLS = 1536  # the losses are means, so a random draw of cells estimates them without bias


class Lesson(NamedTuple):
    inputs: Inputs
    ignore: np.ndarray | None  # at the frame's own size


class Losses(NamedTuple):
    neo: Tensor
    ckd: Tensor
    kept: float  # the share of cells that could be drawn


def losses(network: Network, fields: Fields, lesson: Lesson, recipe: Recipe, seed: int) -> Losses | None:
    """NEO and CKD over the frame's own clusters, the background among them. None if there is only one."""
    assert fields.rgb is not None and fields.depth is not None
    with torch.no_grad():
        clusters = group_cells(network, fields.fused[0]).scores.max(-1).indices
    usable = np.arange(clusters.numel())
    if lesson.ignore is not None:
        touched = cv2.resize(lesson.ignore.astype(np.float32), clusters.shape[::-1], interpolation=cv2.INTER_AREA)
        usable = np.flatnonzero(touched == 0)
    cells = torch.from_numpy(np.random.default_rng(seed).permutation(usable)[:_CELLS]).to(clusters.device)
    present, members = clusters.flatten()[cells].unique(return_inverse=True)
    if len(present) < 2:
        return None
    fused, rgb, depth = (
        similarities(network.embed(field[0].flatten(0, 1)[cells]), members)
        for field in (fields.fused, fields.rgb, fields.depth)
    )
    return Losses(
        neo(fused, recipe.k).mean(), ckd(fused, rgb, depth, recipe.temperature).mean(), len(usable) / clusters.numel()
    )
