"""From a network's fields to a cluster for each pixel of the working image. All of it stays on their device."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.grouping.cells import group_cells
from ftea_ros.grouping.pieces import join_pieces
from ftea_ros.network.base import Fields, Network
from ftea_ros.network.shortcuts import among


class Pixels(NamedTuple):
    labels: Tensor  # H x W uint8, 0 = background
    margins: Tensor  # H x W: by how much each label beat the next
    confidence: Tensor  # by label


def group_pixels(network: Network, fields: Fields, shape: tuple[int, int]) -> Pixels:
    """`shape` is the working image's."""
    groups = group_cells(network, fields.fused[0])
    if fields.cells:
        groups = join_pieces(network.linker, fields.cells.of(0), groups, network.clustering.link_threshold)
    return Pixels(*label_pixels(network, fields, groups.scores, shape), groups.confidence)


def label_pixels(network: Network, fields: Fields, scores: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Labels and margins from the cells' h x w x K scores. Only the boundaries need any work."""
    coarse, stride = scores.max(-1).indices.to(torch.uint8), network.stride
    around = functional.pad(coarse[None].float(), (1, 1, 1, 1), "replicate")[0].unfold(0, 3, 1).unfold(1, 3, 1)
    boundary = (around != coarse[..., None, None]).flatten(2).any(2).flatten()
    cells = among(boundary)
    labels = coarse.reshape(-1, 1).repeat(1, stride**2)
    margins = scores.new_ones(labels.shape)
    if len(cells):
        fine = network.upsample(scores, fields, cells, shape)
        best, winner = fine.max(-1, keepdim=True)
        margin = best[..., 0] - fine.scatter_(-1, winner, -torch.inf).amax(-1)
        for whole, part in ((labels, winner[..., 0].to(labels)), (margins, margin)):
            whole.index_copy_(0, cells, torch.where(boundary[cells, None], part, whole[cells]))
    return tile(labels, coarse.shape, shape), tile(margins, coarse.shape, shape)


def tile(blocks: Tensor, grid: tuple[int, ...], shape: tuple[int, int]) -> Tensor:
    """(h w) x stride^2 x ... values of each cell's pixels, as an image of this shape."""
    stride = round(blocks.shape[1] ** 0.5)
    image = blocks.unflatten(1, (stride, stride)).unflatten(0, grid).transpose(1, 2).flatten(2, 3).flatten(0, 1)
    return image[: shape[0], : shape[1]]
