"""`ucn-resnet34`: the published UCN. Its modules carry the names that NVIDIA's checkpoints use."""

from __future__ import annotations

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.network.base import Clustering, Fields, Inputs, Network, as_layers

_MEAN_BGR = (102.9801, 115.9465, 122.7717)
# width, blocks, stride, dilation. The last two stages dilate instead of striding, from their first convolution on.
_STAGES = ((64, 3, 1, 1), (128, 4, 2, 1), (256, 6, 1, 2), (512, 3, 1, 4))


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, 3, stride, dilation, dilation, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, dilation, dilation, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if inputs != width else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, features: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_())) + self.downsample(features)).relu_()


def _stream() -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False), bn1=nn.BatchNorm2d(64), relu=nn.ReLU(), pool=nn.MaxPool2d(3, 2, 1)
    )
    inputs = 64
    for number, (width, blocks, stride, dilation) in enumerate(_STAGES, 1):
        rest = (_Block(width, width, 1, dilation) for _ in range(blocks - 1))
        layers[f"layer{number}"], inputs = nn.Sequential(_Block(inputs, width, stride, dilation), *rest), width
    layers["fc"] = nn.Conv2d(inputs, 64, 1)
    return nn.Sequential(OrderedDict(resnet34_8s=nn.Sequential(layers)))


class UcnResnet34(Network):
    name = "ucn-resnet34"
    stride = 8
    pixels = 640 * 480
    crop_side = 224
    clustering = Clustering()
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.fcn, self.fcn_depth = _stream(), _stream()
        self.register_buffer("mean", torch.tensor(_MEAN_BGR), persistent=False)

    def forward(self, inputs: Inputs, streams: bool = False) -> Fields:
        x, y = inputs.rays()
        xyz = torch.stack([x * inputs.depth, y * inputs.depth, inputs.depth], -1)
        bgr = (inputs.rgb.flip(-1) - self.mean) / 255
        rgb = self.fcn(as_layers(bgr, self.fcn)).float().permute(0, 2, 3, 1)
        depth = self.fcn_depth(as_layers(xyz, self.fcn_depth)).float().permute(0, 2, 3, 1)
        return Fields(rgb + depth, rgb, depth)

    def backbones(self) -> tuple[nn.Module, nn.Module]:
        return self.fcn, self.fcn_depth

    def blocks(self, backbone: nn.Module) -> list[list[nn.Module]]:
        conv1, bn1, _, _, *stages, _ = backbone.get_submodule("resnet34_8s").children()
        return [[conv1, bn1, stages[0]], *([stage] for stage in stages[1:])]

    def heads(self) -> list[nn.Module]:
        return [stream.get_submodule("resnet34_8s.fc") for stream in self.backbones()]

    def vectors(self, field: Tensor) -> Tensor:
        return field

    def upsample(self, maps: Tensor, fields: Fields, cells: Tensor, shape: tuple[int, int]) -> Tensor:
        within = torch.arange(64, device=cells.device)
        x = (cells[:, None] % maps.shape[1] * 8 + within % 8) / (shape[1] - 1)
        y = (cells[:, None] // maps.shape[1] * 8 + within // 8) / (shape[0] - 1)
        places = 2 * torch.stack([x, y], -1)[None] - 1
        return functional.grid_sample(maps[None].permute(0, 3, 1, 2), places, align_corners=True)[0].permute(1, 2, 0)

    def working_shape(self, shape: tuple[int, int]) -> tuple[int, int]:
        """The frame's own, as upstream has it, up to the size that the checkpoints were trained at."""
        return shape if shape[0] * shape[1] <= self.pixels else super().working_shape(shape)
