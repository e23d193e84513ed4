"""How the camera's statistics, and their share in those in use, follow the frames."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ftea_ros.adaptation.batch_norms import BatchNorms, divergence
from ftea_ros.adaptation.recipes import Recipe
from ftea_ros.network.normalisation import blend

_SOUND_DEPTH_SHARE = 0.5


class Statistics(NamedTuple):
    """Of the channels that adapt."""

    camera: Tensor  # 2 x columns: mean and variance
    beta: Tensor  # columns

    def shortfall(self, norms: BatchNorms, seen: Tensor, recipe: Recipe, roughness: float) -> float:
        """How far the statistics in use are from those that more frames like this one would lead to."""
        source = norms.source[:2, norms.columns]
        final = self._replace(camera=seen).after(norms, seen, recipe, roughness)
        return float(norms.layer_means(divergence(blend(source, *self), blend(source, *final))).max())

    def fault(self, norms: BatchNorms, recipe: Recipe, roughness: float) -> Tensor:
        """For each column, from 0 to 1: how sure it is that the camera, and not the scene, has changed its stream.

        Lighting moves the statistics a long way. Rough depth moves them less than a new scene does, so it is measured.
        """
        if not recipe.tolerance:
            return torch.ones_like(self.beta)
        signs = _worst_layer(norms, norms.source[:2, norms.columns], self.camera) / recipe.tolerance
        return (torch.where(_is_colour(norms, recipe), signs, signs.clamp(min=roughness)) - 1).clamp(0, 1)

    def after(self, norms: BatchNorms, seen: Tensor, recipe: Recipe, roughness: float = 0.0) -> Statistics:
        """What they are once a frame with the statistics `seen` has been learned from."""
        source = norms.source[:2, norms.columns]
        rate = torch.full_like(self.beta, 1.0 if recipe.instant else recipe.momentum)
        if recipe.surprise:  # a light switched off should not take a hundred frames to sink in
            rate = rate.maximum((_worst_layer(norms, self.camera, seen) / recipe.surprise).square().clamp(max=1) / 2)
        camera, beta = self.camera.lerp(seen, rate), torch.full_like(self.beta, recipe.beta)
        fault = Statistics(camera, beta).fault(norms, recipe, roughness)
        beta = beta * torch.where(_is_colour(norms, recipe), fault, fault.clamp(min=_SOUND_DEPTH_SHARE))
        if recipe.alpha:  # the continual paper's eq. 3 to 5
            gap = norms.layer_means(divergence(blend(source, self.camera, self.beta), seen))
            beta = self.beta.lerp(beta * -torch.expm1(-recipe.gamma * gap), recipe.alpha)
        return Statistics(camera, beta)


def _is_colour(norms: BatchNorms, recipe: Recipe) -> Tensor:
    return (norms.part_of == 0) & recipe.rgb


def _worst_layer(norms: BatchNorms, first: Tensor, second: Tensor) -> Tensor:
    """For each column, the highest divergence of a layer in its stream: a fault may show in one layer alone."""
    return norms.part_peaks(norms.layer_means(divergence(first, second)))
