"""`ucn-lite`: two light encoders, added at every scale, and a head that votes for each object's centre."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.network.base import Clustering, Fields, Inputs, Network, as_layers
from ftea_ros.network.depth_cues import CHANNELS, depth_cues
from ftea_ros.network.links import Cells, Linker

_WAVES, _FREE = 64, 4
_FIELD = 4 + _FREE


class Votes(NamedTuple):
    """The channels of a `ucn-lite` field. Lengths are in pixels of the working image."""

    gate: Tensor  # ... x 1, the logit of "this is an object"
    centre: Tensor  # ... x 2, of that object
    log_bandwidth: Tensor  # ... x 1, how far two votes may lie apart and still agree
    free: Tensor  # ... x 4, whatever else tells objects apart

    @classmethod
    def of(cls, field: Tensor) -> Votes:
        return cls(*field.split((1, 2, 1, _FREE), -1))


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Sequential):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__(*_layer(width, width, dilation=dilation), *list(_layer(width, width))[:2])
        nn.init.constant_(self.get_parameter("4.weight"), 0.3)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + input


class _Encoder(nn.ModuleList):
    def __init__(self, inputs: int) -> None:
        super().__init__(
            [
                nn.Sequential(_layer(inputs, 16, 2), _layer(16, 32, 2), _layer(32, 32)),
                nn.Sequential(_layer(32, 64, 2), _layer(64, 64)),
                nn.Sequential(_layer(64, 96, 2)),
            ]
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        """Features at strides 4, 8 and 16."""
        features = [image]
        for stage in self:
            features.append(stage(features[-1]))
        return features[1:]


def _onto(coarse: Tensor, fine: Tensor) -> Tensor:
    return functional.interpolate(coarse, fine.shape[2:]) + fine


class _Head(nn.Module):
    """A U-Net over the added streams."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(_layer(32, 64, 2))
        self.mix8 = _layer(64, 64)
        self.down16 = _layer(64, 96, 2)
        self.mix16 = nn.Sequential(_layer(96, 128), _Residual(128))
        self.context = nn.Sequential(_layer(128, 160, 2), _Residual(160), _Residual(160, 2), _layer(160, 128, kernel=1))
        self.up16 = nn.Sequential(_Residual(128, 2), _Residual(128), _layer(128, 64, kernel=1))
        self.up8 = nn.Sequential(_Residual(64, 2), _Residual(64), _layer(64, 48, kernel=1))
        self.skip4 = _layer(32, 48, kernel=1)
        self.up4 = _Residual(48)
        self.votes = nn.Conv2d(48, _FIELD, 1)

    def forward(self, at4: Tensor, at8: Tensor, at16: Tensor) -> tuple[Tensor, Tensor]:
        at8 = self.mix8(self.down8(at4) + at8)
        at16 = self.mix16(self.down16(at8) + at16)
        at16 = self.up16(_onto(self.context(at16), at16))
        detail = self.up4(_onto(self.up8(_onto(at16, at8)), self.skip4(at4)))
        return self.votes(detail), detail


class _StreamHead(nn.Module):
    """What one stream makes of the scene alone. It runs only for learning."""

    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Sequential(_layer(96, 64), _layer(64, 64, dilation=2), _layer(64, 64, dilation=3))
        self.votes = nn.Sequential(_layer(64, 64, kernel=1), nn.Conv2d(64, _FIELD, 1))

    def forward(self, at4: Tensor, at8: Tensor, at16: Tensor) -> Tensor:
        votes = self.votes(_onto(self.context(at16), at8))
        return functional.interpolate(votes.float(), at4.shape[2:], mode="bilinear")


class UcnLite(Network):
    name = "ucn-lite"
    stride = 4
    pixels = 320 * 240
    crop_side = 192
    mends = True
    gated = True
    clustering = Clustering(
        kappa=10,
        merge_distance=0.15,
        seed_distance=0.15,
        seeds=64,
        min_area=0.001,
        min_foreground=0.8,
        link_threshold=0.55,
    )
    waves: Tensor
    free_waves: Tensor
    nearness_prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.rgb, self.depth = _Encoder(4), _Encoder(CHANNELS)
        self.head, self.rgb_head, self.depth_head = _Head(), _StreamHead(), _StreamHead()
        self.blend = nn.Sequential(nn.Linear(48, 96), nn.ReLU(inplace=True), nn.Linear(96, 16 * 9))
        self.linker = Linker().requires_grad_(False)
        # Wave vectors on a golden-angle spiral cover all directions in every octave.
        angle, frequency = torch.arange(_WAVES) * 2.399963, torch.logspace(-1.75, -0.2, _WAVES)
        self.register_buffer("waves", frequency * torch.stack([angle.cos(), angle.sin()]))
        self.register_buffer("free_waves", torch.randn(_FREE, _WAVES, generator=torch.Generator().manual_seed(0)))
        self.register_buffer("nearness_prior", neighbour_prior(), persistent=False)

    def encode(self, inputs: Inputs) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Each stream's features, and the depth cues."""
        with torch.autocast("cuda" if inputs.depth.is_cuda else "cpu", enabled=False):
            cues = depth_cues(inputs)
        # The fourth channel shows where the image ends, and makes the pixel a size that the convolution likes.
        colour = functional.pad(inputs.rgb, (0, 1), value=255).float().sub_(128).div_(64)
        return self.rgb(as_layers(colour, self.rgb)), self.depth(as_layers(cues, self.depth)), cues

    def forward(self, inputs: Inputs, streams: bool = False) -> Fields:
        rgb, depth, cues = self.encode(inputs)
        votes, detail = self.head(*(a + b for a, b in zip(rgb, depth, strict=True)))
        field, detail = _field(votes), detail.permute(0, 2, 3, 1)
        if streams:
            return Fields(field, _field(self.rgb_head(*rgb)), _field(self.depth_head(*depth)), detail)
        return Fields(field, detail=detail, cells=_cells(inputs, cues, field, detail))

    def backbones(self) -> tuple[nn.Module, nn.Module]:
        return self.rgb, self.depth

    def blocks(self, backbone: nn.Module) -> list[list[nn.Module]]:
        return [[stage] for stage in backbone.children()]

    def heads(self) -> list[nn.Module]:
        return [self.head, self.rgb_head, self.depth_head]

    def foreground(self, field: Tensor) -> Tensor:
        return field[..., 0].sigmoid()

    def object_vectors(self, field: Tensor) -> Tensor:
        """Fourier features of the vote.

        The amplitudes are a Gaussian's spectrum, so the dot product of two cells falls off as a Gaussian of the
        distance between their votes, at their own bandwidth. So large objects, whose votes scatter, hold together.
        """
        votes = Votes.of(field)
        phase = votes.centre @ self.waves + votes.free @ self.free_waves
        scaled = self.waves.norm(dim=0) * votes.log_bandwidth.exp()
        amplitude = functional.normalize(scaled * torch.exp(-0.5 * scaled.clamp(max=6) ** 2), dim=-1)
        return torch.cat([amplitude * phase.cos(), amplitude * phase.sin()], -1)

    def vectors(self, field: Tensor) -> Tensor:
        """The gate blends the object's vector with one more channel, which means background."""
        gate = self.foreground(field)[..., None]
        return torch.cat([gate * self.object_vectors(field), 1 - gate], -1)

    def neighbour_logits(self, detail: Tensor) -> Tensor:
        """... x 16 x 9: which of the 3 x 3 cells around it each pixel of a cell belongs with."""
        return self.blend(detail.float()).unflatten(-1, (16, 9)) + self.nearness_prior

    def upsample(self, maps: Tensor, fields: Fields, cells: Tensor, shape: tuple[int, int]) -> Tensor:
        assert fields.detail is not None
        (height, width), steps = maps.shape[:2], torch.arange(9, device=cells.device)
        rows = (cells[:, None] // width + steps // 3 - 1).clamp(0, height - 1)
        columns = (cells[:, None] % width + steps % 3 - 1).clamp(0, width - 1)
        logits = self.neighbour_logits(fields.detail[0].flatten(0, 1)[cells])
        shares = logits.sub_(logits.amax(-1, keepdim=True)).exp_()  # softmax is slow on so short an axis
        return shares.div_(shares.sum(-1, keepdim=True)) @ functional.embedding(
            rows * width + columns, maps.flatten(0, 1)
        )


def neighbour_prior() -> Tensor:
    """16 x 9 logits that fall with the distance from each pixel of a cell to each cell around it."""
    along = ((torch.arange(4) - 1.5)[:, None] / 4 - torch.arange(-1, 2)) ** 2
    return -1.5 * (along[:, None, :, None] + along[None, :, None, :]).reshape(16, 9)


def _field(output: Tensor) -> Tensor:
    raw = Votes.of(output.float().permute(0, 2, 3, 1))
    rows, columns = (torch.arange(count, device=output.device) * 4 + 1.5 for count in output.shape[2:])
    centre = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1) + 16 * raw.centre
    return torch.cat([2 * raw.gate, centre, math.log(8) + 1.3 * torch.tanh(raw.log_bandwidth / 2), raw.free / 2], -1)


def _cells(inputs: Inputs, cues: Tensor, field: Tensor, detail: Tensor) -> Cells:
    (x, y), depth = inputs.rays(), inputs.depth[:, 2::4, 2::4]
    points = torch.stack([x[:, :, 2::4] * depth, y[:, 2::4] * depth, depth], -1)
    votes = torch.cat([(field[..., 1:3] - 1.5) / 4, field[..., 3:]], -1)
    return Cells(inputs.rgb[:, 2::4, 2::4] / 255, points, cues[:, 2::4, 2::4, 3:4], votes, detail)
