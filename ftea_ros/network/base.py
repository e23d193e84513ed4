"""What the two networks have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, replace
from typing import ClassVar, NamedTuple

import cv2
import torch
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.frame import Frame
from ftea_ros.network.links import Cells, Linker
from ftea_ros.network.mending import mend_depth

Window = tuple[slice, slice]  # rows and columns


@dataclass(frozen=True)
class Clustering:
    """How a network's embeddings are grouped. A weights file carries its own. Distances are (1 - cos) / 2."""

    kappa: float = 20.0  # concentration of the von Mises-Fisher kernel
    merge_distance: float = 0.04  # modes this close are one cluster
    seed_distance: float = 0.0  # no more seeds are placed once every point is this close to one
    seeds: int = 100
    rounds: int = 10
    min_area: float = 0.0  # of an instance, as a share of the image
    min_foreground: float = 0.0  # the least mean gate of a cluster, for a network that has one
    link_threshold: float = 0.4  # the least chance at which two pieces are joined, for a network with a linker

    def __post_init__(self) -> None:
        if not all(0 <= value <= 255 for value in astuple(self)):  # labels are bytes, which bounds the seeds
            raise ValueError(f"clustering settings must be from 0 to 255: {self}")


class Inputs(NamedTuple):
    """A batch of frames at a network's working size."""

    rgb: Tensor  # B x H x W x 3 uint8
    depth: Tensor  # B x H x W metres
    camera: Tensor  # B x 4: fx, fy, cx, cy

    @classmethod
    def of(
        cls, frame: Frame, shape: tuple[int, int], window: Window = (slice(0, None), slice(0, None)), mend: bool = False
    ) -> Inputs:
        """One frame, or a window of it, resized to `shape`. With `mend`, its depth is mended first."""
        rgb, k = frame.rgb[window], frame.intrinsics
        k = replace(k, cx=k.cx - window[1].start, cy=k.cy - window[0].start)
        k = k.scaled(shape[1] / rgb.shape[1], shape[0] / rgb.shape[0])
        while (
            rgb.shape[1] >= 3 * shape[1] and rgb.shape[0] >= 2 * shape[0]
        ):  # halving is the only fast way that OpenCV has to average
            rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        rgb = cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_LINEAR)
        depth = mend_depth(frame.depth[window]) if mend else frame.depth[window]
        depth = cv2.resize(depth, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)  # never averaged
        return cls(torch.from_numpy(rgb)[None], torch.from_numpy(depth)[None], torch.tensor([[k.fx, k.fy, k.cx, k.cy]]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.depth.shape[1], self.depth.shape[2]

    def to(self, device: torch.device) -> Inputs:
        return Inputs(*(tensor.to(device) for tensor in self))

    def rays(self) -> tuple[Tensor, Tensor]:
        """x / z of each column (B x 1 x W) and y / z of each row (B x H x 1)."""
        fx, fy, cx, cy = self.camera.T[:, :, None, None]
        rows, columns = (torch.arange(count, device=self.depth.device) for count in self.depth.shape[1:])
        return (columns - cx) / fx, (rows[:, None] - cy) / fy


class Fields(NamedTuple):
    """A network's output on its grid of cells, each B x h x w x channels. `Network.embed` reads the first three."""

    fused: Tensor
    rgb: Tensor | None = None
    depth: Tensor | None = None
    detail: Tensor | None = None  # what the network needs to upsample
    cells: Cells | None = None  # what its linker reads, if it has one

    def of(self, index: int) -> Fields:
        """One frame of the batch, as a batch of one."""
        one = slice(index, index + 1)
        cells = self.cells and Cells._make(part[one] for part in self.cells)
        return Fields(self.fused[one], detail=None if self.detail is None else self.detail[one], cells=cells)


class Network(nn.Module, ABC):
    """A UCN: a colour stream and a depth stream, fused by addition into an embedding for each pixel.

    Each BatchNorm layer is registered right after the convolution that feeds it, which is how `Predictor` pairs them.
    """

    name: ClassVar[str]
    stride: ClassVar[int]
    pixels: ClassVar[int]  # the image area that it works at
    crop_side: ClassVar[int]  # of the crops that it works on as the second stage of a zoom-in
    mends: ClassVar[bool] = False  # whether pinholes and grain are taken out of its depth
    gated: ClassVar[bool] = False  # whether it has a `foreground`
    clustering: Clustering
    linker: Linker  # if its fields have `cells`

    @abstractmethod
    def forward(self, inputs: Inputs, streams: bool = False) -> Fields:
        """The fused field in float32, and with `streams` each stream's own."""

    @abstractmethod
    def backbones(self) -> tuple[nn.Module, nn.Module]:
        """The colour stream and the depth stream, up to where they are added."""

    @abstractmethod
    def blocks(self, backbone: nn.Module) -> list[list[nn.Module]]:
        """One stream's modules, block by block from the input on."""

    def heads(self) -> list[nn.Module]:
        """What lies between the streams and the fields."""
        return []

    def encode(self, inputs: Inputs) -> object:
        """Run the streams, and as little else as may be."""
        return self(inputs)

    @abstractmethod
    def vectors(self, field: Tensor) -> Tensor:
        """... x C embeddings of cells, before they are normalised. These may be interpolated."""

    @abstractmethod
    def upsample(self, maps: Tensor, fields: Fields, cells: Tensor, shape: tuple[int, int]) -> Tensor:
        """N x stride^2 x K: one frame's h x w x K maps at the pixels of N cells, given as flat indices.

        `shape` is the working image's. This is linear in the maps, so scores can stand in for embeddings.
        """

    def foreground(self, field: Tensor) -> Tensor | None:
        """The probability that each cell shows an object, if the network can tell."""
        return None

    def object_vectors(self, field: Tensor) -> Tensor:
        """Unit vectors that tell objects apart, leaving aside whether there is one."""
        return self.embed(field)

    def embed(self, field: Tensor) -> Tensor:
        """... x C unit vectors."""
        return functional.normalize(self.vectors(field), dim=-1)

    def working_shape(self, shape: tuple[int, int]) -> tuple[int, int]:
        """The height and width at which a frame of this shape is processed."""
        scale = (self.pixels / (shape[0] * shape[1])) ** 0.5
        return round(shape[0] * scale / 16) * 16, round(shape[1] * scale / 16) * 16


def as_layers(image: Tensor, like: nn.Module) -> Tensor:
    """B x H x W x C as the channels-last B x C x H x W that convolutions are fastest on, in the module's type."""
    layers = image.permute(0, 3, 1, 2).to(next(like.parameters()).dtype)
    return layers.contiguous(memory_format=torch.channels_last)  # both in one copy takes twice as long
