"""Muon for the convolutions, which gets more from each sample than Adam, and AdamW for the rest."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ftea_ros.network.devices import choose_precision


class _ProductsInFloat32(TorchFunctionMode):
    """torch's Muon always multiplies in bfloat16. A processor that emulates that takes up to fifty times as long."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.matmul, Tensor.__matmul__, torch.addmm):
            args = [matrix.float() for matrix in args]
        return func(*args, **kwargs or {})


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        """The network must be channels-last, so that each kernel can be viewed as the matrix that Muon wants."""
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._kernels = [p for p in self._parameters if p.ndim == 4 and min(p.shape[:2]) >= 16]
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        assert all(m.data_ptr() == k.data_ptr() for m, k in zip(self._matrices, self._kernels, strict=True))
        others = [p for p in self._parameters if not any(p is kernel for kernel in self._kernels)]
        emulated = choose_precision("auto", self._parameters[0].device) == torch.float32
        self._products = _ProductsInFloat32 if emulated else nullcontext
        self.parts = (
            torch.optim.Muon(self._matrices, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True),
        )

    def step(self, learning_rate: float) -> None:
        """Apply the gradients, unless they are not finite, and clear them."""
        if nn.utils.clip_grad_norm_(self._parameters, 5.0, foreach=True).isfinite():
            for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
                matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
            for part in self.parts:
                part.param_groups[0]["lr"] = learning_rate
                with self._products():
                    part.step()
        for parameter in self._parameters:
            parameter.grad = None
