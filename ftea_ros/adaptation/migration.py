"""Carrying state over from earlier bundled weights to those that were fine-tuned from them."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor

from ftea_ros.network.weights import read_tensors

# Each file holds one earlier network's BatchNorm values, and names that network and the bundled one of today.
EARLIER = Path(__file__).with_name("earlier")


def earlier_source(saved_for: str, weights: str) -> Tensor | None:
    """The BatchNorm values of the weights that a state was saved for, if `weights` took their place."""
    for path in EARLIER.glob("*.safetensors"):
        tensors, metadata = read_tensors(path)
        if (metadata["weights"], metadata["successor"]) == (saved_for, weights):
            return tensors["source"]
    return None


def carried_over(values: Tensor, old: Tensor, new: Tensor) -> Tensor:
    """Rows of mean, variance and perhaps scale and shift, as far from the `new` source as they were from the `old`."""
    ratio = (new[1] + 1e-5) / (old[1] + 1e-5)
    statistics = torch.stack([new[0] + (values[0] - old[0]) * ratio.sqrt(), new[1] + (values[1] - old[1]) * ratio])
    statistics[1].clamp_(min=0)
    return torch.cat([statistics, new[2 : len(values)] + (values[2:] - old[2 : len(values)])])
