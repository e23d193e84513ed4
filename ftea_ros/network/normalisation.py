"""BatchNorm with statistics that lie between the source model's and those of the frame in hand."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def blend(source: Tensor, camera: Tensor, beta: Tensor) -> Tensor:
    """Between two 2 x channels means and variances. It is the deviations that mix, as the continual paper has it."""
    variance = source[1].sqrt().lerp(camera[1].sqrt(), beta).square()
    return torch.stack([source[0].lerp(camera[0], beta), variance])


def blended_norm(
    features: Tensor, source: Tensor, beta: Tensor, scale: Tensor, shift: Tensor, eps: float, seen: Tensor | None = None
) -> Tensor:
    """`seen`, if given, receives the frame's own mean and variance. No gradient flows through those."""
    own = torch.stack(torch.batch_norm_update_stats(features.detach().float(), None, None, 0.0))
    if seen is not None:
        seen.data.copy_(own)
    mean, variance = blend(source, own, beta)
    return functional.batch_norm(features, mean, variance, scale, shift, eps=eps)
