"""A network and the grouping of its fields, in the quickest way that its device has."""

from __future__ import annotations

import torch

from ftea_ros.grouping.pixels import Pixels, group_pixels
from ftea_ros.grouping.replay import Replay
from ftea_ros.network.base import Inputs, Network
from ftea_ros.network.predictor import Predictor


class Stage:
    """`graph` allows a CUDA graph, which follows new weights, but not a change in the layers themselves."""

    def __init__(self, network: Network, dtype: torch.dtype, graph: bool = True) -> None:
        self.predictor = Predictor(network, dtype)
        self.network, device = self.predictor.network, self.predictor.device
        self.replay = Replay(lambda one: self._group(one)[0], device) if graph and device.type == "cuda" else None

    def __call__(self, *images: Inputs) -> list[Pixels]:
        """The images are of one shape, and in the host's memory."""
        with self.predictor.steady(), torch.inference_mode():
            if self.replay:  # a batch would save less than grouping without a graph costs
                return [self.replay(image) for image in images]
            return self._group(Inputs(*map(torch.cat, zip(*images, strict=True))).to(self.predictor.device))

    def _group(self, batch: Inputs) -> list[Pixels]:
        fields = self.network(batch)
        return [group_pixels(self.network, fields.of(index), batch.shape) for index in range(len(batch.depth))]
