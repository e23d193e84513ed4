"""The copy of a network that answers frames: reduced precision, and BatchNorm folded into the convolutions."""

from __future__ import annotations

import copy
import threading
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ftea_ros.network.base import Fields, Inputs, Network


def _pairs(network: Network) -> list[tuple[str, str]]:
    """The names of each convolution and the BatchNorm that follows it."""
    modules = pairwise(network.named_modules())
    return [(first, second) for (first, _), (second, module) in modules if isinstance(module, nn.BatchNorm2d)]


class Predictor:
    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self._pairs = copy.deepcopy(network).requires_grad_(False), _pairs(network)
        self._dtype, self._lock = dtype, threading.Lock()
        self.device = next(network.parameters()).device
        for _, name in self._pairs:
            parent, _, child = name.rpartition(".")
            setattr(self.network.get_submodule(parent), child, nn.Identity())
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d):
                module.to(dtype)
        self.follow(network)

    @torch.no_grad()
    def follow(self, network: Network) -> None:
        """Take on the network's present BatchNorm. A frame in another thread sees all of the change or none."""
        folded = []
        for convolution, name in self._pairs:
            norm = network.get_submodule(name)
            assert isinstance(norm, nn.BatchNorm2d) and norm.running_mean is not None and norm.running_var is not None
            kernel = network.get_parameter(f"{convolution}.weight")
            fused = fuse_conv_bn_weights(
                kernel, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            weight, bias = (nn.Parameter(tensor.to(self._dtype), requires_grad=False) for tensor in fused)
            folded.append((self.network.get_submodule(convolution), weight, bias))
        with self._lock:
            for module, weight, bias in folded:
                module.weight, module.bias = weight, bias

    def __call__(self, inputs: Inputs) -> Fields:
        with self._lock:
            return self.network(inputs)
