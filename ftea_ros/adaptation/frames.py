"""What an RGB-D frame has to teach a UCN, whose classes are the frame's own clusters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from ftea_ros.adaptation.guard import block_contrast
from ftea_ros.adaptation.lesson import NO_OBJECT, Scores
from ftea_ros.adaptation.objectives import similarities
from ftea_ros.adaptation.recipes import Recipe
from ftea_ros.grouping.cells import group_cells
from ftea_ros.network.base import Fields, Inputs, Network
from ftea_ros.network.mending import resolution, roughness

_CELLS = 1536  # the losses are means, so a random draw of cells estimates them without bias
_SHARPNESS = 8.0  # plain cosines never give a two-way entropy under 0.53 of the most, so no filter could pass them
_SOUND_ROUGHNESS = {(2, 0.75): 0.005, (8, 0.5): 0.006}  # by step and quantile: grain, and waves
_SOUND_RESOLUTION = 0.01
_MIN_DEPTH, _MIN_CONTRAST, _MAX_ROUGHNESS = 0.03, 0.5, 0.05


def adapting_parts(network: Network, recipe: Recipe) -> list[list[nn.Module]]:
    """The modules that the recipe names: a list for each stream, and one for the head."""
    streams = zip(network.backbones(), (recipe.rgb, recipe.depth), strict=True)
    parts = [
        [module for block in network.blocks(each)[: recipe.blocks] for module in block] for each, on in streams if on
    ]
    return parts + [network.heads()] * recipe.head


@dataclass
class FrameLesson:
    network: Network
    inputs: Inputs  # in the host's memory, since few frames are learned from
    ignore: np.ndarray | None  # at the frame's own size
    found: np.ndarray  # the labels that the network in use gave, at the frame's own size
    reduced: bool  # whether to run in bfloat16. float16 would need loss scaling.
    recipe: Recipe
    _drawn: tuple[Tensor, Tensor, float] | None = None

    @cached_property
    def picture(self) -> Tensor:
        return self.inputs.rgb.permute(0, 3, 1, 2).float()

    @cached_property
    def roughness(self) -> float:
        depth = self.inputs.depth[0].numpy()
        signs = (roughness(depth, *how) / most for how, most in _SOUND_ROUGHNESS.items())
        return max(*signs, resolution(depth) / _SOUND_RESOLUTION)

    def objection(self) -> str | None:
        depth = self.inputs.depth[0, ::3]
        if (measured := float((depth > 0).float().mean())) < _MIN_DEPTH:
            return f"Only {measured:.0%} of the frame has depth. Is the lens covered, or the scene too close?"
        if block_contrast(self.picture) < _MIN_CONTRAST:
            return "The colour image is blank. Is the lens covered, or the light off?"
        if depth[depth > 0].log().diff().abs().median() > _MAX_ROUGHNESS:
            return (
                "The depth image is noise. Check the camera's cable, and that no other projector shines on the scene."
            )
        return None if self.found.any() else NO_OBJECT

    def survey(self) -> None:
        with self._precision():
            inputs = self.inputs.to(self._device)
            self.network(inputs, streams=True) if self.recipe.head else self.network.encode(inputs)

    def labels(self) -> Tensor:
        return self._clusters(self._fields(self.inputs, False))

    def scores(self, seed: int, streams: bool) -> Scores | None:
        fields = self._fields(self.inputs, streams)
        if not fields.fused.isfinite().all():
            raise FloatingPointError
        _, members, usable = self._drawn = self._drawn or self._draw(self._taught(fields), seed)
        if not members.any():
            return None
        alone = None
        if streams and fields.rgb is not None and fields.depth is not None:
            alone = self._similarities(fields.rgb), self._similarities(fields.depth)
        return Scores(self._similarities(fields.fused), alone, members, _SHARPNESS, usable)

    def augmented_scores(self) -> list[Tensor]:
        rgb, depth, camera = self.inputs
        mirrored = camera.clone()
        mirrored[:, 2] = depth.shape[2] - 1 - camera[:, 2]
        lighter = (255 * (rgb / 255) ** 0.7).to(torch.uint8)
        return [
            self._similarities(self._fields(Inputs(rgb.flip(2), depth.flip(2), mirrored), False).fused.flip(2)),
            self._similarities(self._fields(Inputs(lighter, 1.1 * depth, camera), False).fused),
        ]

    @cached_property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self.reduced)

    def _fields(self, inputs: Inputs, streams: bool) -> Fields:
        with self._precision():
            return self.network(inputs.to(self._device), streams)

    @torch.no_grad()
    def _clusters(self, fields: Fields) -> Tensor:
        return group_cells(self.network, fields.fused[0].nan_to_num(0, 0, 0)).scores.max(-1).indices

    def _taught(self, fields: Fields) -> Tensor:
        """Cohesion learns from the finished masks, in which pieces are linked and chips are gone."""
        if not self.recipe.cohesion_weight:
            return self._clusters(fields)
        found = cv2.resize(self.found, fields.fused.shape[2:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return torch.from_numpy(found.astype(np.int64)).to(fields.fused.device)

    def _draw(self, clusters: Tensor, seed: int) -> tuple[Tensor, Tensor, float]:
        """Cells, their clusters numbered from 0, and the share of the cells that could be drawn."""
        usable = np.arange(clusters.numel())
        if self.ignore is not None:
            touched = cv2.resize(self.ignore.astype(np.float32), clusters.shape[::-1], interpolation=cv2.INTER_AREA)
            usable = np.flatnonzero(touched == 0)
        cells = torch.from_numpy(np.random.default_rng(seed).permutation(usable)[:_CELLS]).to(clusters.device)
        return cells, clusters.flatten()[cells].unique(return_inverse=True)[1], len(usable) / clusters.numel()

    def _similarities(self, field: Tensor) -> Tensor:
        assert self._drawn is not None
        cells, members, _ = self._drawn
        return similarities(self.network.embed(field[0].flatten(0, 1)[cells]), members)
