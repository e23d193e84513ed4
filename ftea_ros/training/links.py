"""Fitting `ucn-lite`'s linker to the pieces that the trained network really makes."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.grouping.cells import group_cells
from ftea_ros.network.base import Inputs
from ftea_ros.network.links import Linker, nearby_pairs
from ftea_ros.network.predictor import Predictor
from ftea_ros.training.targets import MAX_OBJECTS, Targets

_EPOCHS, _BATCH = 12, 512


@torch.no_grad()
def collect_pairs(predictor: Predictor, samples: Iterable[tuple[Inputs, Targets]]) -> tuple[Tensor, Tensor, Tensor]:
    """From batches of one: each pair's features, whether it is one object, and how much getting that right matters."""
    rows = []
    for inputs, targets in samples:
        fields = predictor(inputs.to(predictor.device))
        assert fields.cells is not None
        scores = group_cells(predictor.network, fields.fused[0]).scores
        labels, count = scores.argmax(-1), scores.shape[-1]
        pairs = nearby_pairs(fields.cells.of(0), labels, count)
        joint = torch.bincount(
            labels.flatten().cpu() * (MAX_OBJECTS + 1) + targets.objects[0], minlength=count * (MAX_OBJECTS + 1)
        )
        joint, indices = joint.reshape(count, -1), pairs.indices.cpu()
        first, second = joint.argmax(1)[indices]
        stake = (joint.sum(1)[indices].amin(0) / joint[1:].sum().clamp(min=1)).sqrt()
        rows.append((pairs.features.cpu(), ((first == second) & (first > 0)).float(), stake))
    features, same, stakes = (torch.cat(column) for column in zip(*rows, strict=True))
    return features, same, stakes


def fit_linker(linker: Linker, features: Tensor, same: Tensor, stakes: Tensor) -> None:
    """One that has been fitted before carries on from there."""
    if len(features) < _BATCH:
        return
    if not linker.mean.any():
        linker.mean, linker.deviation = features.mean(0), features.std(0) + 1e-3
    torch.manual_seed(0)
    linker.train().requires_grad_(True)
    batches = [batch for _ in range(_EPOCHS) for batch in torch.randperm(len(features)).split(_BATCH)]
    optimiser = torch.optim.AdamW(linker.parameters(), weight_decay=0.3)
    for step, batch in enumerate(batches):
        optimiser.param_groups[0]["lr"] = 4e-3 * (1 - step / len(batches))
        functional.binary_cross_entropy_with_logits(linker(features[batch]), same[batch], stakes[batch]).backward()
        optimiser.step()
        optimiser.zero_grad()
    linker.eval().requires_grad_(False)
