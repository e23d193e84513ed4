"""Triangle meshes from a few parametric surfaces. Units are metres, and z is up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # N x 3
    normals: np.ndarray  # N x 3, of any length; surfaces are two-sided
    uv: np.ndarray  # N x 2
    faces: np.ndarray  # M x 3

    def moved(self, offset: ArrayLike = (0, 0, 0), rotation: np.ndarray | None = None) -> Mesh:
        """Rotated about the origin, then shifted."""
        if rotation is None:
            return replace(self, vertices=self.vertices + offset)
        return replace(self, vertices=self.vertices @ rotation.T + offset, normals=self.normals @ rotation.T)

    def scaled(self, factors: ArrayLike) -> Mesh:
        return replace(self, vertices=self.vertices * factors, normals=self.normals / factors)


def turn(axis: int, angle: float) -> np.ndarray:
    """The rotation matrix about x, y or z."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[a, a] = rotation[b, b] = np.cos(angle)
    rotation[b, a] = np.sin(angle)
    rotation[a, b] = -rotation[b, a]
    return rotation


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
    )


@cache
def _grid(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    uv = np.stack(np.meshgrid(np.linspace(0, 2, columns), np.linspace(1, 0, rows)), -1)
    return uv.reshape(-1, 2), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def surface(points: np.ndarray) -> Mesh:
    """A smooth sheet through a rows x columns x 3 grid. A repeated row makes a sharp crease."""
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-20
    return Mesh(points.reshape(-1, 3), normals.reshape(-1, 3), *_grid(*points.shape[:2]))


_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
_SIDES = [(0, 1, 2), (1, 0, 2), (2, 0, 1)]  # the axis across each pair of faces, then the two along them
_CUBE = Mesh(
    np.array([np.eye(3)[[n, u, v]].T @ (side, a, b) for n, u, v in _SIDES for side in (0, 1) for a, b in _SQUARE]),
    np.repeat(np.eye(3), 8, axis=0),
    np.tile(_SQUARE, (6, 1)),
    (np.arange(6)[:, None, None] * 4 + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3),
)
_CUBE_UV_AXES = np.repeat([side[1:] for side in _SIDES], 8, axis=0)


def box(size: ArrayLike, base: ArrayLike = (0, 0, 0)) -> Mesh:
    """A cuboid whose bottom face is centred on `base`. The texture spans its longest side."""
    extent = np.asarray(size, dtype=float)
    uv = (_CUBE.uv - 0.5) * extent[_CUBE_UV_AXES] / extent.max() + 0.5 + _CUBE.normals[:, [0, 2]] * 0.63
    return Mesh((_CUBE.vertices - (0.5, 0.5, 0)) * extent + base, _CUBE.normals, uv, _CUBE.faces)


def _signed_power(values: np.ndarray, exponent: float) -> np.ndarray:
    return np.sign(values) * np.abs(values.round(9)) ** exponent  # a root of sin(2 pi) would open a seam


def lathe(profile: ArrayLike, roundness: float = 1.0, segments: int = 24) -> Mesh:
    """(radius, height) pairs swept about z. Roundness 1 gives a circle, and towards 0 a square."""
    radius, height = np.asarray(profile, dtype=float).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    x, y = radius * _signed_power(np.cos(angle), roundness), radius * _signed_power(np.sin(angle), roundness)
    mesh = surface(np.stack([x, y, np.broadcast_to(height, x.shape)], -1))
    travelled = np.cumsum(np.hypot(np.diff(radius[:, 0], prepend=radius[0]), np.diff(height[:, 0], prepend=height[0])))
    if np.ptp(height) < radius.max():  # squat things carry their print on the lid
        return replace(mesh, uv=mesh.vertices[:, :2] / (2 * radius.max()) + 0.5 + mesh.vertices[:, 2:] * 6)
    along = np.repeat(1.25 - 1.5 * travelled / travelled[-1], segments + 1)
    return replace(mesh, uv=np.column_stack([mesh.uv[:, 0], along]))


def cylinder(radius: float, height: float, base: float = 0.0, roundness: float = 1.0) -> Mesh:
    low, high = (radius, base), (radius, base + height)
    return lathe([(0, base), low, low, high, high, (0, base + height)], roundness)


def blob(size: ArrayLike, roundness: tuple[float, float], lumps: np.ndarray | None = None) -> Mesh:
    """A superellipsoid centred on the origin, dented by `lumps`: K x 5 of wave vector, phase and amplitude."""
    latitude, longitude = np.linspace(-np.pi / 2, np.pi / 2, 15)[:, None], np.linspace(0, 2 * np.pi, 25)
    ring = _signed_power(np.cos(latitude), roundness[0])
    x, y = ring * _signed_power(np.cos(longitude), roundness[1]), ring * _signed_power(np.sin(longitude), roundness[1])
    points = np.stack([x, y, np.broadcast_to(_signed_power(np.sin(latitude), roundness[0]), x.shape)], -1)
    if lumps is not None:
        points = points * (1 + np.sin(points @ lumps[:, :3].T + lumps[:, 3]) @ lumps[:, 4])[..., None]
    mesh = surface(points * np.asarray(size) / 2)
    return replace(mesh, uv=points.reshape(-1, 3) @ np.array([[0.5, 0], [0.1, 0.4], [0, 0.4]]) + 0.5)


def tube(path: np.ndarray, radius: ArrayLike) -> Mesh:
    """A closed tube along a K x 3 path, with one radius or K."""
    radii = np.broadcast_to(radius, len(path)).astype(float)
    tangent = np.gradient(path, axis=0)
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    # The direction that the path follows least never lines up with it, so the rings do not twist.
    side = np.cross(tangent, np.eye(3)[np.abs(tangent).max(0).argmin()] + 1e-3)
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    angle = np.linspace(0, 2 * np.pi, 11)[:, None]
    rings = radii[:, None, None] * (side[:, None] * np.cos(angle) + np.cross(tangent, side)[:, None] * np.sin(angle))
    points = path[:, None] + rings
    caps = np.broadcast_to(path[[0, -1], None], (2, *points.shape[1:]))
    return surface(np.concatenate([caps[:1], points[:1], points, points[-1:], caps[1:]]))
