"""A GPU's whole work on a frame as one CUDA graph: one upload, one launch, and no wait until the labels are back."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from ftea_ros.grouping.pixels import Pixels
from ftea_ros.network.base import Inputs
from ftea_ros.network.shortcuts import fixed_shapes

_LEAST_AGREEMENT = 0.99  # of the object pixels. Sums on a GPU come in no fixed order.


def capture(work: Callable[[], Pixels]) -> tuple[Callable[[], None], Pixels]:
    """What repeats the work, and the tensors that it writes to."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # libraries choose their kernels and take their memory in the first runs
        for _ in range(2):
            work()
    side.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):  # another thread may be learning
        outputs = work()
    return graph.replay, outputs


class Replay:
    """Calls `work` on inputs in the host's memory. A graph that fails, or differs from plain execution, is given up."""

    def __init__(self, work: Callable[[Inputs], Pixels], device: torch.device) -> None:
        self._work, self._device = work, device
        self._shape: torch.Size | None = None
        self._proven = 0  # frames with objects that the graph has answered
        self.trusted = True

    def __call__(self, inputs: Inputs) -> Pixels:
        if self.trusted:
            try:
                return self._replayed(inputs)
            except RuntimeError as error:
                self.trusted = False
                warnings.warn(f"The GPU runs without a CUDA graph, which is slower. {error}", stacklevel=2)
        return self._work(inputs.to(self._device))

    def _replayed(self, inputs: Inputs) -> Pixels:
        packed = torch.cat([part.flatten().view(torch.uint8) for part in reversed(inputs)])  # floats first, aligned
        if inputs.depth.shape != self._shape:
            self._bytes, self._proven = packed.to(self._device, copy=True), 0
            self._inputs = _unpacked(self._bytes, inputs)
            self._replay, self._outputs = capture(self._fixed_work)
            self._shape = inputs.depth.shape
        self._bytes.copy_(packed)
        self._replay()
        pixels = Pixels._make(part.to("cpu", copy=True) for part in self._outputs)
        # The first frames are all checked, and then ever fewer, so that new content and new weights are covered too.
        if self._proven & (self._proven - 1) == 0:
            plain = self._fixed_work().labels.cpu()
            if (plain != pixels.labels).sum() > (1 - _LEAST_AGREEMENT) * plain.count_nonzero():
                raise RuntimeError("The graph's labels were not those of plain execution.")
        self._proven += bool(pixels.labels.any())
        return pixels

    def _fixed_work(self) -> Pixels:
        with fixed_shapes():
            return self._work(self._inputs)


def _unpacked(packed: Tensor, like: Inputs) -> Inputs:
    pieces = reversed(packed.split([part.nbytes for part in reversed(like)]))
    return Inputs._make(piece.view(part.dtype).view(part.shape) for piece, part in zip(pieces, like, strict=True))
