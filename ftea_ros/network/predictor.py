"""The copy of a network that answers frames: reduced precision, and BatchNorm folded into the convolutions."""

from __future__ import annotations

import copy
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from types import MappingProxyType

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ftea_ros.network.base import Fields, Inputs, Network
from ftea_ros.network.devices import on_device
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
                convolution = self.network.get_submodule(before)
                convolution.bias = nn.Parameter(torch.zeros_like(norm.bias), requires_grad=False)
                self._folds[norm] = network.get_parameter(f"{before}.weight"), convolution, stand_in
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d):
                module.to(dtype)
        folded = {kernel for kernel, _, _ in self._folds.values()}
        own = dict(self.network.named_parameters())
        self._plain: list[tuple[Tensor, Tensor]] = [
            (own[name], theirs) for name, theirs in network.named_parameters() if name in own and theirs not in folded
        ]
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
        copies, forwards = list(self._plain) if changed is None else [], []
        for norm, (kernel, convolution, stand_in) in self._folds.items():
            if changed is not None and norm not in changed:
                continue
            assert norm.running_mean is not None and norm.running_var is not None
            statistics, scale, shift = torch.stack([norm.running_mean, norm.running_var]), norm.weight, norm.bias
            if norm in instant:
                settings = {"source": statistics, "beta": instant[norm], "scale": scale.clone(), "shift": shift.clone()}
                forwards.append((stand_in, partial(blended_norm, **settings, eps=norm.eps)))
                fused = kernel, torch.zeros_like(shift)
            else:
                fused = fuse_conv_bn_weights(kernel, None, statistics[0], statistics[1], norm.eps, scale, shift)
            copies += zip(convolution.parameters(), fused, strict=True)
        self._wait()  # so that no frame waits for the update that led here
        with self.steady():
            for ours, theirs in copies:  # in place, because a CUDA graph holds their addresses
                ours.copy_(theirs)
            for stand_in, forward in forwards:
                vars(stand_in)["forward"] = forward

    @contextmanager
    def steady(self) -> Iterator[None]:
        """No other thread uses or changes `network` until the device has done what is asked of it within this."""
        with self._lock, on_device(self.device, self._dtype):
            yield
            self._wait()

    def __call__(self, inputs: Inputs) -> Fields:
        with self.steady():
            return self.network(inputs)

    def _wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()
