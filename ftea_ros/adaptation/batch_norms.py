"""All of a network's BatchNorm values as one tensor, so that blending, saving and undoing are one operation each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.errors import InputError
from ftea_ros.network.normalisation import blended_norm

_ROWS = ("running_mean", "running_var", "weight", "bias")
_FLOOR = 1e-3  # of a variance, so that a dead channel does not dominate a divergence


def _layers(modules: Iterable[nn.Module]) -> list[nn.BatchNorm2d]:
    return [layer for module in modules for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]


class BatchNorms:
    """`values` is 4 x channels: mean, variance, scale and shift. The layers are views of it.

    `layers` are those inside `parts`, which are the ones that adapt, and `columns` lists their channels.
    `part_of` numbers each column's part; the one that reads the picture comes first.
    """

    def __init__(self, network: nn.Module, parts: Iterable[Iterable[nn.Module]]) -> None:
        layers = _layers([network])
        part_of = {layer: number for number, part in enumerate(parts) for layer in _layers(part)}
        if not part_of or not all(layer.affine and layer.track_running_stats for layer in layers):
            raise InputError("What adapts needs BatchNorm2d layers, all with running statistics, scale and shift.")
        self.values = torch.stack([torch.cat([getattr(layer, row).detach() for layer in layers]) for row in _ROWS])
        self.source = self.values.clone()
        for layer, block in zip(layers, self.values.split([each.num_features for each in layers], 1), strict=True):
            for row, view in zip(_ROWS, block, strict=True):
                getattr(layer, row).data = view
        self.layers = [layer for layer in layers if layer in part_of]
        adapts = torch.cat([torch.full((layer.num_features,), layer in part_of) for layer in layers])
        self.columns = adapts.nonzero()[:, 0].to(self.values.device)
        self._widths = [layer.num_features for layer in self.layers]
        self._layer_of = torch.repeat_interleave(torch.tensor(self._widths)).to(self.columns)
        self.part_of = torch.tensor([part_of[layer] for layer in self.layers]).to(self.columns)[self._layer_of]

    def split(self, columns: Tensor) -> dict[nn.BatchNorm2d, Tensor]:
        """Each layer's view of a ... x columns tensor."""
        return dict(zip(self.layers, columns.split(self._widths, -1), strict=True))

    def layer_means(self, columns: Tensor) -> Tensor:
        """Each column's value replaced by the mean over its layer."""
        return _pooled(columns, self._layer_of, "mean")

    def part_peaks(self, columns: Tensor) -> Tensor:
        """Each column's value replaced by the highest in its part."""
        return _pooled(columns, self.part_of, "amax")

    @contextmanager
    def observing(self, beta: Tensor | None = None) -> Iterator[Tensor]:
        """Within this, the layers normalise with the frame's own statistics, or with that share of them.

        Gives 2 x columns, which a pass fills with the frame's mean and variance. No value of the network changes.
        """
        seen, source = self.values[:2, self.columns], self.split(self.source[:2, self.columns])
        shares = self.split(beta) if beta is not None and (beta < 1).any() else None

        def normalise(layer: nn.BatchNorm2d, into: Tensor, features: Tensor) -> Tensor:
            if shares:
                return blended_norm(features, source[layer], shares[layer], layer.weight, layer.bias, layer.eps, into)
            # At momentum 1, what would be the running statistics receive the frame's.
            mean, variance = (row.data for row in into)
            return functional.batch_norm(features, mean, variance, layer.weight, layer.bias, True, 1.0, layer.eps)

        forwards: dict[nn.Module, Callable[[Tensor], Tensor]]
        forwards = {layer: partial(normalise, layer, into) for layer, into in self.split(seen).items()}
        for layer, forward in forwards.items():
            vars(layer)["forward"] = forward
        try:
            yield seen
        finally:
            for layer in forwards:
                del vars(layer)["forward"]


def _pooled(values: Tensor, groups: Tensor, how: str) -> Tensor:
    return torch.zeros_like(values).scatter_reduce(0, groups, values, how, include_self=False)[groups]


def divergence(first: Tensor, second: Tensor) -> Tensor:
    """Both KL directions, added, for each channel of two Gaussians given as 2 x channels mean and variance."""
    gap, one, other = (first[0] - second[0]) ** 2, first[1] + _FLOOR, second[1] + _FLOOR
    return ((one + gap) / other + (other + gap) / one) / 2 - 1
