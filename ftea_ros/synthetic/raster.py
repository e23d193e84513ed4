"""A small rasteriser. It serves the camera, the shadow maps and the height maps that objects are dropped on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from ftea_ros.frame import Intrinsics
from ftea_ros.synthetic.meshes import Mesh, turn


@dataclass(frozen=True)
class Camera:
    rotation: np.ndarray  # from the optical frame (x right, y down, z forward) to the world
    position: np.ndarray
    intrinsics: Intrinsics
    shape: tuple[int, int]

    @classmethod
    def looking_at(
        cls,
        target: np.ndarray,
        distance: float,
        angles: tuple[float, float, float],
        focal: float,
        shape: tuple[int, int],
    ) -> Camera:
        """`angles` are azimuth (0 looks along +y), elevation (pi / 2 looks straight down) and roll."""
        azimuth, elevation, roll = angles
        rotation = turn(2, azimuth) @ turn(0, -np.pi / 2 - elevation) @ turn(2, roll)
        intrinsics = Intrinsics(focal, focal, (shape[1] - 1) / 2, (shape[0] - 1) / 2)
        return cls(rotation, target - distance * rotation[:, 2], intrinsics, shape)

    @property
    def pose(self) -> np.ndarray:
        """4 x 4, from the optical frame to the world."""
        return np.block([[self.rotation, self.position[:, None]], [np.eye(4)[3]]])

    @property
    def projection(self) -> np.ndarray:
        """3 x 4, from a world point to (column z, row z, z)."""
        matrix = self.intrinsics.matrix @ self.rotation.T
        return np.column_stack([matrix, -matrix @ self.position])


@dataclass(frozen=True)
class Raster:
    face: np.ndarray  # H x W index of the nearest triangle, or -1
    nearness: np.ndarray  # H x W, 1 / z, or 0
    edges: np.ndarray  # M x 3 x 3: edges[f] @ (column, row, 1) is the barycentric coordinates over z


def rasterise(mesh: Mesh, camera: Camera) -> Raster:
    projection = camera.projection
    return Raster(*_rasterise(mesh.vertices @ projection[:, :3].T + projection[:, 3], mesh.faces, *camera.shape))


@njit(cache=True, fastmath=True)
def _rasterise(points: np.ndarray, faces: np.ndarray, height: int, width: int) -> tuple[np.ndarray, ...]:
    # Edge functions in homogeneous coordinates need no clipping of triangles that reach behind the camera.
    nearest, nearness = np.full((height, width), -1, np.int32), np.zeros((height, width))
    edges = np.zeros((len(faces), 3, 3))
    for face in range(len(faces)):
        edge, top, bottom, behind = edges[face], 1e9, -1e9, 0
        for corner in range(3):
            p, q, r = points[faces[face, corner]], points[faces[face, corner - 2]], points[faces[face, corner - 1]]
            for axis in range(3):
                edge[corner, axis] = q[axis - 2] * r[axis - 1] - q[axis - 1] * r[axis - 2]
            if p[2] > 1e-4:
                top, bottom = min(top, p[1] / p[2]), max(bottom, p[1] / p[2])
            else:
                top, bottom, behind = -1e9, 1e9, behind + 1
        first = points[faces[face, 0]]
        volume = edge[0, 0] * first[0] + edge[0, 1] * first[1] + edge[0, 2] * first[2]
        if behind == 3 or abs(volume) < 1e-7 * abs(first[2]) ** 3:
            continue
        edge /= volume
        slope = edge[0, 0] + edge[1, 0] + edge[2, 0]
        for row in range(max(0, int(np.ceil(top))), min(height - 1, int(np.floor(bottom))) + 1):
            left, right, start = 0.0, width - 1.0, 0.0
            for corner in range(3):
                offset = edge[corner, 1] * row + edge[corner, 2]
                start += offset
                if edge[corner, 0] > 1e-14:
                    left = max(left, -offset / edge[corner, 0])
                elif edge[corner, 0] < -1e-14:
                    right = min(right, -offset / edge[corner, 0])
                elif offset < 0:
                    right = -1.0
            if left <= right:
                for column in range(int(np.ceil(left)), int(right) + 1):
                    if start + slope * column > nearness[row, column]:
                        nearness[row, column], nearest[row, column] = start + slope * column, face
    return nearest, nearness, edges
