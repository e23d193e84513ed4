"""The weights that learn, as one vector."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ftea_ros.adaptation.recipes import Recipe


class Learned:
    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self._parameters = [parameter.requires_grad_() for parameter in parameters]
        self.source = self.read()

    def read(self) -> Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self._parameters])

    def write(self, vector: Tensor) -> None:
        pieces = vector.split([parameter.numel() for parameter in self._parameters])
        for parameter, piece in zip(self._parameters, pieces, strict=True):
            parameter.data.copy_(piece.view(parameter.shape))

    def gradient(self, loss: Tensor) -> Tensor:
        if not loss.requires_grad:  # such as CKD alone, when only the fused head learns
            return torch.zeros_like(self.source)
        parts = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def stepped(self, vector: Tensor, gradient: Tensor, recipe: Recipe, step: int) -> Tensor:
        """After one update of SGD, with the recipe's ways back to the source."""
        vector = vector.lerp(self.source, recipe.pull) - recipe.rate_at(step) * gradient
        if recipe.restore:
            chosen = torch.rand(len(vector), generator=torch.Generator().manual_seed(step)) < recipe.restore
            vector = torch.where(chosen.to(vector.device), self.source, vector)
        return vector

    def distance(self, vector: Tensor) -> float:
        return float((vector - self.source).square().mean().sqrt())
