"""The copy of a network that answers frames: reduced precision, and BatchNorm folded into the convolutions."""

from __future__ import annotations

import copy
import threading
from collections.abc import Collection, Mapping
from functools import partial
from itertools import pairwise
from types import MappingProxyType

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ftea_ros.network.base import Fields, Inputs, Network
from ftea_ros.network.normalisation import blended_norm


class Predictor:
    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self._lock = copy.deepcopy(network).requires_grad_(False), threading.Lock()
        self.device = next(network.parameters()).device
        # For each of the followed network's BatchNorm layers: the kernel before it, our convolution, and what
        # stands in the layer's place here.
        self._folds: dict[nn.BatchNorm2d, tuple[Tensor, nn.Module, nn.Module]] = {}
        for (before, _), (name, norm) in pairwise(network.named_modules()):
            if isinstance(norm, nn.BatchNorm2d):
                parent, _, child = name.rpartition(".")
                setattr(self.network.get_submodule(parent), child, stand_in := nn.Identity())
                self._folds[norm] = (
                    network.get_parameter(f"{before}.weight"),
                    self.network.get_submodule(before),
                    stand_in,
                )
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d):
                module.to(dtype)
        folded = {kernel for kernel, _, _ in self._folds.values()}
        pairs = ((ours, network.get_parameter(name)) for name, ours in self.network.named_parameters())
        self._plain = [(ours, theirs) for ours, theirs in pairs if theirs not in folded]
        self._dtype = dtype
        self.follow()

    @torch.no_grad()
    def follow(
        self,
        instant: Mapping[nn.BatchNorm2d, Tensor] = MappingProxyType({}),
        changed: Collection[nn.Module] | None = None,
    ) -> None:
        """Take on the network's present weights. A frame in another thread sees all of the change or none.

        Args:
            instant: the layers that use a share of each frame's own statistics, and so cannot be folded.
            changed: the only BatchNorm layers that differ from last time, if nothing else does.
        """
        updates: list[tuple[nn.Module, str, object]] = []
        for norm, (kernel, convolution, stand_in) in self._folds.items():
            if changed is not None and norm not in changed:
                continue
            assert norm.running_mean is not None and norm.running_var is not None
            statistics, scale, shift = torch.stack([norm.running_mean, norm.running_var]), norm.weight, norm.bias
            if norm in instant:
                settings = {"source": statistics, "beta": instant[norm], "scale": scale.clone(), "shift": shift.clone()}
                updates.append((stand_in, "forward", partial(blended_norm, **settings, eps=norm.eps)))
                fused = kernel.clone(), torch.zeros_like(shift)
            else:
                fused = fuse_conv_bn_weights(kernel, None, statistics[0], statistics[1], norm.eps, scale, shift)
            for name, tensor in zip(("weight", "bias"), fused, strict=True):
                updates.append((convolution, name, nn.Parameter(tensor.to(self._dtype), requires_grad=False)))
        with self._lock:
            for update in updates:
                setattr(*update)
            for ours, theirs in self._plain if changed is None else ():
                ours.copy_(theirs)

    def __call__(self, inputs: Inputs) -> Fields:
        with self._lock:
            return self.network(inputs)
