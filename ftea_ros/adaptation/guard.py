"""Which frames are not worth learning from. It needs no labels, and runs before the network does."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.network.base import Inputs

_BLOCK = 8  # pixels a side; sensor noise averages out over a block
_MIN_DEPTH, _MIN_CONTRAST, _MIN_STRUCTURE = 0.1, 1.5, 0.2
_CHANGED_LEVELS, _CHANGED_SHARE = 12.0, 0.02


class Guard:
    def __init__(self) -> None:
        self._last: Tensor | None = None

    def objection(self, inputs: Inputs) -> str | None:
        """Why this frame teaches nothing, in words for an operator. A frame that passes is remembered."""
        measured = float((inputs.depth > 0).float().mean())
        if measured < _MIN_DEPTH:
            return f"Only {measured:.0%} of the frame has depth. Is the lens covered, or the scene too close?"
        colour = inputs.rgb.permute(0, 3, 1, 2).float()
        blocks = functional.avg_pool2d(colour, _BLOCK)
        contrast = float(blocks.std((2, 3)).mean())
        if contrast < _MIN_CONTRAST:
            return "The colour image is blank. Is the lens covered, or the light off?"
        if contrast < _MIN_STRUCTURE * float(colour[..., ::3, ::3].std((2, 3)).mean()):
            return "The colour image is noise. Check the camera's cable and gain."
        if self._last is not None and self._last.shape == blocks.shape:
            changed = torch.sub(blocks, self._last).abs().amax(1) > _CHANGED_LEVELS
            if changed.float().mean() < _CHANGED_SHARE:
                return "The view has not changed since the last update."
        self._last = blocks
        return None
