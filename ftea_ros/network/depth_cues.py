"""Depth as `ucn-lite` reads it: shape cues that mean the same on any camera, at any distance."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.network.base import Inputs

CHANNELS = 8
_PLANE_STRIDE, _PLANE_TRIES = 8, 96


def depth_cues(inputs: Inputs) -> Tensor:
    """B x H x W x 8, all zero where depth is missing.

    Validity, log depth, height above the dominant plane at two scales, slope across and down, and relief at two scales.
    """
    # All of it is worked out from nearness, 1 / z, which is linear in the image wherever the surface is flat.
    valid = (inputs.depth > 0).float()
    depth = inputs.depth.clamp(min=0.02)
    nearness = valid / depth
    x, y = inputs.rays()
    plane = dominant_plane(nearness, x, y)
    a, b, c = plane.T[:, :, None, None]
    height = (1 - depth * (a * x + b * y + c)) * torch.rsqrt(a * a + b * b + c * c + 1e-6)
    fx, fy = inputs.camera.T[:2, :, None, None]
    across = functional.pad(nearness.diff(dim=2) * valid[:, :, 1:] * valid[:, :, :-1], (0, 1)) * depth * fx
    down = functional.pad(nearness.diff(dim=1) * valid[:, 1:] * valid[:, :-1], (0, 0, 0, 1)) * depth * fy
    both = torch.stack([nearness, valid], 1)
    fine = functional.avg_pool2d(both, 4)
    reliefs = [1 - depth * _local_mean(pooled, depth) for pooled in (fine, functional.avg_pool2d(fine, 4))]
    unbounded = (height, 60), (height, 8), (across, 0.4), (down, 0.4), (reliefs[0], 100), (reliefs[1], 20)
    twice = 2 * valid
    bounded = [(scaled := cue * gain).div_(scaled.abs().add_(1)).mul_(twice) for cue, gain in unbounded]  # softsign
    return torch.stack([valid, depth.log().mul_(valid), *bounded], 1).permute(0, 2, 3, 1)


def _local_mean(pooled: Tensor, like: Tensor) -> Tensor:
    total, share = functional.interpolate(pooled, like.shape[1:], mode="bilinear").unbind(1)
    return total / (share + 1e-6)


def dominant_plane(nearness: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """B x 3: the plane p with p . (x, y, 1) = 1 / z that most of the near, central view lies on.

    RANSAC on a fixed draw, so that it is repeatable and has fixed shapes. With no depth at all it gives zeros.
    """
    grid = (slice(None), *[slice(_PLANE_STRIDE // 2, None, _PLANE_STRIDE)] * 2)
    rays = torch.stack([ray.expand_as(nearness)[grid] for ray in (x, y, torch.ones_like(x))], -1)
    rows, columns = (torch.linspace(-1, 1, count, device=x.device) for count in rays.shape[1:3])
    rays, nearness = rays.flatten(1, 2), nearness[grid].flatten(1)
    weight = nearness.clamp(max=2) * torch.exp(-(rows[:, None] ** 2) - columns**2).flatten()
    # Multiples of irrational numbers spread the triples evenly over the weight, with no random state.
    steps = torch.arange(1, _PLANE_TRIES + 1, device=x.device)
    quantiles = torch.stack([steps * ratio % 1 for ratio in (0.8191725, 0.6710436, 0.5497005)], 1).flatten()
    cumulative = weight.cumsum(1)
    picks = torch.searchsorted(cumulative, quantiles * cumulative[:, -1:]).clamp(max=weight.shape[1] - 1)
    triples = torch.take_along_dim(rays, picks[..., None], 1).unflatten(1, (-1, 3))
    planes = _solve(triples, nearness.gather(1, picks).unflatten(1, (-1, 3)), 1e-12)

    def support(planes: Tensor) -> Tensor:
        misfit = (planes @ rays.mT - nearness[:, None]) / (0.015 * nearness[:, None] + 1e-6)
        return (1 - misfit**2).clamp(min=0) * weight[:, None]

    plane = torch.take_along_dim(planes, support(planes).sum(2).argmax(1)[:, None, None], 1)
    for _ in range(3):
        weighted = rays.mT * support(plane)
        normal_matrix = weighted @ rays + 1e-4 * torch.eye(3, device=x.device)
        moments = (weighted @ nearness[..., None])[..., 0]
        plane = _solve(normal_matrix.double(), moments.double(), 1e-60).float()[:, None]
    return plane[:, 0]


def _solve(matrices: Tensor, values: Tensor, damping: float) -> Tensor:
    """... x 3 by Cramer's rule, near zero for a singular matrix. A library's solver may wait for the host."""
    duals = torch.linalg.cross(matrices.roll(-1, -2), matrices.roll(-2, -2))
    volume = (matrices[..., 0, :] * duals[..., 0, :]).sum(-1, keepdim=True)
    return (duals * values[..., None]).sum(-2) * volume / (volume**2 + damping)
