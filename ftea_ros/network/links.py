"""Whether two clusters are pieces of one object. Votes seldom carry across something that cuts an object in two."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ftea_ros.network.shortcuts import among

_ALONG = 12  # samples on the line between two clusters
_OWN, _MUTUAL = 70, 46  # features of each cluster of a pair, and of the two together


class Cells(NamedTuple):
    """What is known at each cell: h x w x channels, or with a batch axis in front."""

    colour: Tensor  # 3, from 0 to 1
    points: Tensor  # 3, metres; zero where there is no depth
    height: Tensor  # 1, above the dominant plane, squashed
    votes: Tensor  # 7: centre in cells, log bandwidth, free channels
    detail: Tensor  # 48, the head's last features

    def of(self, index: int) -> Cells:
        return Cells._make(part[index] for part in self)


class Pairs(NamedTuple):
    indices: Tensor  # 2 x P labels
    features: Tensor  # P x F: the first's own, the second's own, then the mutual ones
    near: Tensor  # P: whether they could be one object. The features of the rest mean nothing.


class Linker(nn.Module):
    """A small perceptron on explicit measures of continuity. Until it is fitted, it links nothing."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        width = 2 * _OWN + _MUTUAL
        self.layers = nn.Sequential(
            nn.Linear(width, 128), nn.GELU(), nn.Dropout(0.1), nn.Linear(128, 64), nn.GELU(), nn.Linear(64, 1)
        )
        nn.init.zeros_(self.layers.get_parameter("5.weight"))
        nn.init.constant_(self.layers.get_parameter("5.bias"), -4)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def forward(self, features: Tensor) -> Tensor:
        """P logits, the same whichever of a pair comes first."""
        first, second, mutual = features.split((_OWN, _OWN, _MUTUAL), 1)
        both = torch.stack([features, torch.cat([second, first, mutual], 1)])
        return self.layers(((both - self.mean) / self.deviation).clamp(-6, 6)).mean((0, 2))


def _form(matrix: Tensor, direction: Tensor) -> Tensor:
    """The root of each quadratic form: a spread along a direction."""
    return (matrix * direction[..., None] * direction[..., None, :]).sum((-1, -2))[..., None].clamp(min=1e-7).sqrt()


def _outer(vectors: Tensor) -> Tensor:
    return (vectors[..., None] * vectors[..., None, :]).flatten(-2)


def _dot(one: Tensor, other: Tensor) -> Tensor:
    return (one * other).sum(-1, keepdim=True)


def _means(members: Tensor, *values: Tensor) -> tuple[Tensor, ...]:
    return (members @ torch.cat(values, 1) / members.sum(1, keepdim=True).clamp(min=1)).split(
        [v.shape[1] for v in values], 1
    )


def nearby_pairs(cells: Cells, labels: Tensor, count: int) -> Pairs:
    """The pairs of clusters that could be one object. `labels` is h x w, from 0 (the background) to count - 1."""
    flat = among(labels.flatten() > 0)
    colour, points, height, votes, detail = (part.flatten(0, 1)[flat].float() for part in cells)
    clusters, (red, green, blue) = torch.arange(count, device=flat.device)[:, None], (colour * 3.99).long().T
    members = ((labels.flatten()[flat] == clusters) & (clusters > 0)).float()
    position = torch.stack([flat % labels.shape[1], flat // labels.shape[1]], 1).float()
    area = members.sum(1, keepdim=True)
    bins = colour.new_zeros(len(flat), 64).scatter_(1, (16 * red + 4 * green + blue)[:, None], 1)
    centre, moments, tint, tint2, histogram, vote, look = _means(
        members, position, _outer(position), colour, colour**2, bins, votes, detail
    )
    shape = (moments - _outer(centre)).unflatten(1, (2, 2)) + 0.1 * torch.eye(2, device=flat.device)
    normals = _normals(cells.points, labels).flatten(0, 1)[flat]
    measured, smooth = members * (points[:, 2] > 0), members * normals.any(1)
    middle, moments, level, level2 = _means(measured, points, _outer(points), height, height**2)
    solid = (moments - _outer(middle)).unflatten(1, (3, 3))
    facing, faces = _means(smooth, normals, _outer(normals))
    grain, relief = (tint2 - tint**2).clamp(min=0).sqrt(), (level2 - level**2).clamp(min=0).sqrt()

    reach = (shape[:, 0, 0] + shape[:, 1, 1]).sqrt()
    near = ((centre - centre[:, None]).norm(dim=-1) < 3 * (reach + reach[:, None]) + 6) & (area * area.T > 0)
    chosen = among(near := near.triu(1).flatten(), count * (count - 1) // 2)
    pair = torch.stack([chosen // count, chosen % count])
    other = pair.flip(0)  # from here on, a leading axis of 2 is "seen from each of the pair"
    step, step3 = centre[other] - centre[pair], middle[other] - middle[pair]
    length, length3 = step.norm(dim=-1, keepdim=True) + 0.5, step3.norm(dim=-1, keepdim=True) + 2e-3
    along, along3 = step / length, step3 / length3
    across, lean = torch.stack([along[..., 1], -along[..., 0]], -1), (vote[:, :2] - centre)[pair] / length
    spreads = torch.cat([_form(shape[pair], along), _form(shape[pair], across), _form(solid[pair], along3)], -1)
    # A box or a can that runs from one piece to the other has its normals across that line, and one section all along.
    flatten = torch.eye(3, device=flat.device) - _outer(along3).unflatten(-1, (3, 3))
    section = (flatten @ solid[pair] @ flatten).flatten(-2)
    girth = section.norm(dim=-1, keepdim=True) + 1e-6
    alone = [area.log1p(), measured.sum(1, keepdim=True) / area.clamp(min=1), level, relief, vote[:, 2:3], grain, look]
    normal, normal_moments = facing[pair], faces[pair]
    skew = _dot(along, (shape[pair] @ across[..., None])[..., 0]).abs() / spreads[..., :2].prod(-1, True)
    own = [
        torch.cat(alone, 1)[pair], spreads.log(), spreads[..., :1] / length, spreads[..., 2:] / length3, girth.log(),
        _dot(lean, along), _dot(lean, across).abs(),
        _dot(normal, along3), _form(normal_moments.unflatten(-1, (3, 3)), along3),
        along[..., 1:], along3[..., 2:], skew, normal.norm(dim=-1, keepdim=True),
    ]  # fmt: skip

    def gap(values: Tensor) -> Tensor:
        return (values[0] - values[1]).abs()

    def distance(values: Tensor) -> Tensor:
        return gap(values).norm(dim=1, keepdim=True)

    bandwidths = vote[pair][..., 2].exp().T.sort().values
    mutual = [
        length[0].log(), length3[0].log(), gap(vote[pair])[:, 2:], gap(spreads.log()),
        gap(tint[pair]), gap(grain[pair]),
        gap(level[pair]), gap(relief[pair]), gap(level[pair] + 1.5 * relief[pair]),
        histogram[pair].amin(0).sum(1, keepdim=True),
        distance(vote[pair][..., :2]) / torch.cat([length[0], bandwidths], 1),
        distance(section) / girth.sum(0), distance(normal_moments), _dot(*normal),
        _dot(normal, step3).abs().sum(0).add(1e-3).log(), gap(look[pair]).unflatten(1, (8, 6)).mean(2),
        _between(cells.points[..., 2], labels, pair, centre, middle[:, 2]),
        _borders(cells, labels, count)[pair[0], pair[1]],
    ]  # fmt: skip
    return Pairs(pair, torch.cat([*torch.cat(own, -1), *mutual], 1), near[chosen])


def _normals(points: Tensor, labels: Tensor) -> Tensor:
    """h x w x 3, zero where a neighbour has no depth or another label."""
    corner, right, below = points[:-1, :-1], points[:-1, 1:], points[1:, :-1]
    whole = (labels[:-1, :-1] == labels[:-1, 1:]) & (labels[:-1, :-1] == labels[1:, :-1])
    whole &= (corner * right * below)[..., 2] > 0
    normals = functional.normalize(torch.linalg.cross(below - corner, right - corner), dim=-1)
    return functional.pad(normals * whole[..., None], (0, 0, 0, 1, 0, 1))


def _between(depth: Tensor, labels: Tensor, pair: Tensor, centre: Tensor, distance: Tensor) -> Tensor:
    """P x 5: what lies on the line between two clusters. Only something in front of it can have cut one object."""
    share = torch.linspace(0, 1, _ALONG, device=pair.device)
    x, y = torch.lerp(centre[pair[0], :, None], centre[pair[1], :, None], share).round().long().unbind(1)
    met, ahead = labels[y, x], torch.lerp(distance[pair[0], None], distance[pair[1], None], share) - depth[y, x]
    foreign, measured = (met != pair[0, :, None]) & (met != pair[1, :, None]), depth[y, x] > 0
    ahead = torch.tanh(40 * ahead) * (foreign & measured)
    kinds = met == 0, foreign & (met > 0), foreign & ~measured, ahead.relu(), (-ahead).relu()
    return torch.stack([kind.float().mean(1) for kind in kinds], 1)


def _borders(cells: Cells, labels: Tensor, count: int) -> Tensor:
    """K x K x 6: the border that two clusters share, its steps in depth and colour, and common neighbours."""
    # A lone cell comes and goes with the noise, and its four sides would outweigh a short, true border.
    around = functional.pad(labels, (1, 1, 1, 1))
    sides = torch.stack([around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]])
    labels = labels * (sides == labels).any(0)
    image = torch.cat([labels[..., None].float(), cells.points[..., 2:], cells.colour], -1)
    one = torch.cat([image[:, :-1].flatten(0, 1), image[:-1].flatten(0, 1)])
    two = torch.cat([image[:, 1:].flatten(0, 1), image[1:].flatten(0, 1)])
    border = among(one[:, 0] != two[:, 0])
    one, two = one[border], two[border]
    measured, change = (one[:, 1] * two[:, 1] > 0).float(), (one - two).abs()
    steps = torch.stack(
        [torch.ones_like(measured), measured, torch.tanh(50 * change[:, 1]) * measured, change[:, 2:].mean(1)], 1
    ) * (change[:, :1] > 0)
    sums = (
        steps.new_zeros(count * count, 4)
        .index_add_(0, (one[:, 0] * count + two[:, 0]).long(), steps)
        .unflatten(0, (count, count))
    )
    length, known, depth, colour = (sums + sums.transpose(0, 1)).unbind(2)
    part = length / length.sum(1, keepdim=True).clamp(min=1)
    common = (part[:, None, 1:] * part[None, :, 1:]).sqrt().sum(2)
    measures = (
        length.log1p(),
        torch.maximum(part, part.T),
        torch.minimum(part, part.T),
        depth / known.clamp(min=1),
        colour / length.clamp(min=1),
        common,
    )
    return torch.stack(measures, 2)
