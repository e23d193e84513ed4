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
        self._answered = 0  # frames, by this graph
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
        if inputs.depth.shape != self._shape:
            self._bytes, self._answered = _packed(inputs).to(self._device), 0
            self._inputs = _unpacked(self._bytes, inputs)
            self._replay, self._outputs = capture(self._fixed_work)
            self._shape = inputs.depth.shape
            self._answer(_block_on_a_table(inputs), check=True)
        self._answered += 1
        # The first frames are all checked, and then ever fewer, so that new content and new weights are covered too.
        return self._answer(inputs, check=self._answered.bit_count() == 1)

    def _answer(self, inputs: Inputs, check: bool) -> Pixels:
        self._bytes.copy_(_packed(inputs))
        self._replay()
        pixels = Pixels._make(part.to("cpu", copy=True) for part in self._outputs)
        if check:
            plain = self._fixed_work().labels.cpu()
            if (plain != pixels.labels).sum() > (1 - _LEAST_AGREEMENT) * plain.count_nonzero():
                raise RuntimeError("The graph's labels were not those of plain execution.")
        return pixels

    def _fixed_work(self) -> Pixels:
        with fixed_shapes():
            return self._work(self._inputs)


def _block_on_a_table(like: Inputs) -> Inputs:
    """Something to find. The camera's first frames may show nothing, and then even a graph that is stuck is right."""
    rgb, depth = torch.full_like(like.rgb, 180), torch.full_like(like.depth, 0.8)
    block = slice(None), *(slice(2 * side // 5, 3 * side // 5) for side in like.shape)
    rgb[block], depth[block] = rgb.new_tensor([200, 40, 40]), 0.74
    return Inputs(rgb, depth, like.camera)


def _packed(inputs: Inputs) -> Tensor:
    return torch.cat([part.flatten().view(torch.uint8) for part in reversed(inputs)])  # floats first, aligned


def _unpacked(packed: Tensor, like: Inputs) -> Inputs:
    pieces = reversed(packed.split([part.nbytes for part in reversed(like)]))
    return Inputs._make(piece.view(part.dtype).view(part.shape) for piece, part in zip(pieces, like, strict=True))
