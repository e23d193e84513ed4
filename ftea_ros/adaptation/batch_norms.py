"""All of a network's BatchNorm values as one tensor, so that blending, saving and undoing are one operation each."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

Output = TypeVar("Output")
_ROWS = ("running_mean", "running_var", "weight", "bias")
_FLOOR = 1e-3  # of a variance, so that a dead channel does not dominate a divergence


class BatchNorms:
    """`values` is 4 x channels: mean, variance, scale and shift. The layers are views of it."""

    def __init__(self, network: nn.Module) -> None:
        self.layers = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
        self.values = torch.stack([torch.cat([getattr(layer, row).detach() for layer in self.layers]) for row in _ROWS])
        self.source = self.values.clone()
        for layer, columns in zip(
            self.layers, self.values.split([n.num_features for n in self.layers], 1), strict=True
        ):
            for row, view in zip(_ROWS, columns, strict=True):
                getattr(layer, row).data = view
            layer.requires_grad_(True)

    def observe(self, run: Callable[[], Output], own_statistics: bool) -> tuple[Output, Tensor]:
        """Run a forward pass, and give the 2 x channels mean and variance that the layers met. No value changes."""
        seen = {layer: torch.stack([getattr(layer, row) for row in _ROWS[:2]]) for layer in self.layers}

        def normalise(layer: nn.BatchNorm2d) -> Callable[[Tensor], Tensor]:
            def forward(features: Tensor) -> Tensor:
                mean, variance = seen[layer]
                if own_statistics:
                    return torch.batch_norm(
                        features, layer.weight, layer.bias, mean, variance, True, 1.0, layer.eps, True
                    )
                torch.batch_norm_update_stats(features.detach(), mean, variance, 1.0)
                return nn.BatchNorm2d.forward(layer, features)

            return forward

        try:
            for layer in self.layers:
                vars(layer)["forward"] = normalise(layer)
            return run(), torch.cat(list(seen.values()), 1)
        finally:
            for layer in self.layers:
                del vars(layer)["forward"]

    def gradient(self, loss: Tensor) -> Tensor:
        """2 x channels, for scale and shift."""
        parameters = [getattr(layer, row) for row in _ROWS[2:] for layer in self.layers]
        return torch.cat(torch.autograd.grad(loss, parameters, materialize_grads=True)).reshape(2, -1)


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """Both KL directions, added, for each channel of two Gaussians given as 2 x channels mean and variance."""
    gap, one, other = (first[0] - second[0]) ** 2, first[1] + _FLOOR, second[1] + _FLOOR
    return ((one + gap) / other + (other + gap) / one) / 2 - 1
