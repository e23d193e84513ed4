"""All of a network's BatchNorm values as one tensor, so that blending, saving and undoing are one operation each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Output = TypeVar("Output")
_ROWS = ("running_mean", "running_var", "weight", "bias")
_FLOOR = 1e-3  # of a variance, so that a dead channel does not dominate a divergence


def _layers(modules: Iterable[nn.Module]) -> list[nn.BatchNorm2d]:
    return [layer for module in modules for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]


class BatchNorms:
    """`values` is 4 x channels: mean, variance, scale and shift. The layers are views of it.

    Only the layers inside `adapting` are observed and take a gradient; `columns` lists their channels.
    """

    def __init__(self, network: nn.Module, adapting: Iterable[nn.Module]) -> None:
        layers, chosen = _layers([network]), set(_layers(adapting))
        self.values = torch.stack([torch.cat([getattr(layer, row).detach() for layer in layers]) for row in _ROWS])
        self.source = self.values.clone()
        for layer, block in zip(layers, self.values.split([each.num_features for each in layers], 1), strict=True):
            for row, view in zip(_ROWS, block, strict=True):
                getattr(layer, row).data = view
            layer.requires_grad_(layer in chosen)
        self._layers = [layer for layer in layers if layer in chosen]
        adapts = torch.cat([torch.full((layer.num_features,), layer in chosen) for layer in layers])
        self.columns = adapts.nonzero()[:, 0].to(self.values.device)

    def observe(self, run: Callable[[], Output]) -> tuple[Output, Tensor]:
        """Run a pass in which the layers normalise with the frame's own statistics. No value changes.

        Gives its output, and those statistics: 2 x columns, mean and variance.
        """
        seen = self.values[:2, self.columns]
        blocks = seen.split([layer.num_features for layer in self._layers], 1)
        try:
            for layer, (mean, variance) in zip(self._layers, blocks, strict=True):
                # At momentum 1, what would be the running statistics receive the frame's.
                vars(layer)["forward"] = partial(
                    functional.batch_norm, running_mean=mean.data, running_var=variance.data,
                    weight=layer.weight, bias=layer.bias, training=True, momentum=1.0, eps=layer.eps,
                )  # fmt: skip
            return run(), seen
        finally:
            for layer in self._layers:
                vars(layer).pop("forward", None)

    def gradient(self, loss: Tensor) -> Tensor:
        """2 x columns, for scale and shift."""
        parameters = [getattr(layer, row) for row in _ROWS[2:] for layer in self._layers]
        return torch.cat(torch.autograd.grad(loss, parameters, materialize_grads=True)).reshape(2, -1)


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """Both KL directions, added, for each channel of two Gaussians given as 2 x channels mean and variance."""
    gap, one, other = (first[0] - second[0]) ** 2, first[1] + _FLOOR, second[1] + _FLOOR
    return ((one + gap) / other + (other + gap) / one) / 2 - 1
