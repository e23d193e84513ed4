"""The training loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.network.base import Fields, Network
from ftea_ros.network.lite import UcnLite, Votes
from ftea_ros.training.targets import MAX_OBJECTS, Targets

_STREAM_WEIGHT = 0.12


def losses(network: Network, fields: Fields, targets: Targets) -> dict[str, Tensor]:
    """Named terms, to be added up."""
    assert fields.rgb is not None and fields.depth is not None
    terms = _field_losses(network, fields.fused, targets)
    for name, field in (("rgb", fields.rgb), ("depth", fields.depth)):
        terms[name] = _STREAM_WEIGHT * torch.stack(list(_field_losses(network, field, targets).values())).sum()
    if isinstance(network, UcnLite) and fields.detail is not None:
        logits = network.neighbour_logits(_at(fields.detail, targets.edge_cells))
        wanted = functional.normalize((targets.kinship**2 + 1e-4) * network.nearness_prior.exp(), p=1, dim=-1)
        terms["edges"] = 3 * functional.kl_div(logits.log_softmax(-1), wanted, reduction="none").sum(-1).mean()
    return terms


def _at(field: Tensor, cells: Tensor) -> Tensor:
    return field.flatten(1, 2).gather(1, cells[..., None].expand(-1, -1, field.shape[-1]))


def _field_losses(network: Network, field: Tensor, targets: Targets) -> dict[str, Tensor]:
    drawn = _at(field, targets.cells)
    terms = {"grouping": grouping_loss(network.embed(drawn), targets.owners)}
    if isinstance(network, UcnLite):
        gate = Votes.of(field).gate.flatten(1)
        terms["gate"] = 4 * functional.binary_cross_entropy_with_logits(gate, targets.coverage, targets.emphasis)
        votes, on_object = Votes.of(drawn), targets.owners > 0
        miss = (votes.centre - targets.centres).abs().sum(-1) / (targets.sizes + 12)
        terms["centre"] = 4 * (miss * on_object).mean()
        # Only a starting point: the grouping term widens or narrows the bandwidth as the scene needs.
        usual = (0.5 * targets.sizes**0.7).clamp(2.5, 25).log()
        terms["bandwidth"] = 0.5 * ((votes.log_bandwidth[..., 0] - usual) ** 2 * on_object).mean()
    return terms


def grouping_loss(embeddings: Tensor, owners: Tensor) -> Tensor:
    """Each of B x N unit vectors should pick its object's mean, lie near it, and lie far from all the others."""
    members = functional.one_hot(owners, MAX_OBJECTS).float()
    centroids = functional.normalize(members.mT @ embeddings, dim=-1)
    similarity = embeddings @ centroids.mT
    absent = members.sum(1, keepdim=True) == 0
    choice = functional.cross_entropy((8 * similarity).masked_fill(absent, -30).flatten(0, 1), owners.flatten())
    pull = (0.97 - (similarity * members).sum(-1)).relu().mean()
    push = ((similarity - 0.2).relu() ** 2 * (1 - members)).sum(-1).mean()
    return 0.7 * choice + 1.5 * pull + push
