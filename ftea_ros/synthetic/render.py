"""From parts, lights and a camera to a perfect picture, before any sensor has had its say."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from ftea_ros.synthetic.materials import TEXTURE_SIZE
from ftea_ros.synthetic.meshes import join
from ftea_ros.synthetic.objects import Part
from ftea_ros.synthetic.raster import Camera, rasterise

_SHADOW_SIZE, _SHADOW_SPAN, _LIGHT_DISTANCE = 256, 1.5, 4.0


@dataclass(frozen=True)
class Light:
    azimuth: float
    elevation: float
    colour: np.ndarray
    softness: float  # of its shadows, in texels of the shadow map


@dataclass(frozen=True)
class View:
    radiance: np.ndarray  # H x W x 3 float32
    depth: np.ndarray  # H x W float32 metres, 0 where nothing was hit
    labels: np.ndarray  # H x W uint8
    facing: np.ndarray  # H x W, the cosine between the surface and the line of sight


def render(parts: list[Part], lights: list[Light], ambient: np.ndarray, camera: Camera) -> View:
    """What the camera sees. Clear parts tint what is behind them, and give its depth, or none."""
    solid = [part for part in parts if not part.material.clear]
    front = _render_opaque(parts, lights, ambient, camera)
    if len(solid) == len(parts):
        return front
    behind = _render_opaque(solid, lights, ambient, camera)
    clear = front.depth != behind.depth
    opacity = (0.2 + 0.7 * (1 - front.facing[clear]) ** 2)[:, None]
    radiance = behind.radiance
    radiance[clear] += opacity * (front.radiance[clear] - radiance[clear])
    return replace(front, radiance=radiance, depth=np.where(clear & (front.facing < 0.75), 0, behind.depth))


def _render_opaque(parts: list[Part], lights: list[Light], ambient: np.ndarray, camera: Camera) -> View:
    mesh = join([part.mesh for part in parts])
    owner = np.repeat(np.arange(len(parts)), [len(part.mesh.faces) for part in parts])
    raster = rasterise(mesh, camera)
    # Walls and floors cast no shadows, so that a light outside the room still reaches in.
    small = np.array([np.ptp(part.mesh.vertices[:, :2]) < 2 for part in parts])
    casters, focal = replace(mesh, faces=mesh.faces[small[owner]]), _SHADOW_SIZE * _LIGHT_DISTANCE / _SHADOW_SPAN
    lamps = [
        Camera.looking_at(np.zeros(3), _LIGHT_DISTANCE, (light.azimuth, light.elevation, 0), focal, (_SHADOW_SIZE,) * 2)
        for light in lights
    ]
    materials = [part.material for part in parts]
    radiance, facing = _shade(
        raster.face, raster.edges, mesh.faces, np.hstack([mesh.vertices, mesh.normals, mesh.uv]), owner,
        np.stack([material.texture for material in materials]),
        np.stack([material.recolour for material in materials]),
        np.array([(material.repeat, material.gloss) for material in materials]),
        np.column_stack([[-lamp.rotation[:, 2] for lamp in lamps], [(*each.colour, each.softness) for each in lights]]),
        np.stack([lamp.projection for lamp in lamps]),
        np.stack([rasterise(casters, lamp).nearness for lamp in lamps]),
        _openness(raster.nearness.astype(np.float32)), ambient, camera.position,
    )  # fmt: skip
    depth = np.divide(
        1, raster.nearness, out=np.zeros(camera.shape, np.float32), where=raster.face >= 0, casting="unsafe"
    )
    labels = np.append(np.array([part.label for part in parts], np.uint8)[owner], np.uint8(0))[raster.face]
    return View(radiance, depth, labels, facing)


def _openness(nearness: np.ndarray) -> np.ndarray:
    """Ambient occlusion: nearness is linear on a plane, so it falls below its local mean only in creases."""
    size = nearness.shape[1] // 40 | 1
    hollow = cv2.blur(nearness, (size, size)) / (nearness + 1e-3) - 1
    return 1 - 0.5 * np.clip(hollow * 150, 0, 1) * np.clip(1.2 - hollow * 35, 0, 1)


@njit(cache=True, fastmath=True, inline="always")
def _mirrored(coordinate: float, size: int) -> int:
    half = coordinate * 0.5
    return int((1 - abs((half - np.floor(half)) * 2 - 1)) * (size - 1) + 0.5)


@njit(cache=True, fastmath=True, inline="always")
def _lit_share(
    shadows: np.ndarray, projections: np.ndarray, lamp: int, x: float, y: float, z: float, dx: float, dy: float
) -> float:
    p = projections
    distance = p[lamp, 2, 0] * x + p[lamp, 2, 1] * y + p[lamp, 2, 2] * z + p[lamp, 2, 3]
    column = (p[lamp, 0, 0] * x + p[lamp, 0, 1] * y + p[lamp, 0, 2] * z + p[lamp, 0, 3]) / distance + 0.5
    row = (p[lamp, 1, 0] * x + p[lamp, 1, 1] * y + p[lamp, 1, 2] * z + p[lamp, 1, 3]) / distance + 0.5
    reach = abs(dx) + abs(dy)
    if min(row, column) < reach or max(row, column) >= shadows.shape[1] - reach:
        return 1.0
    limit = 1 / (distance - 0.012 - 0.008 * reach)
    first, second = shadows[lamp, int(row + dy), int(column + dx)], shadows[lamp, int(row - dy), int(column - dx)]
    return 0.5 * (first < limit) + 0.5 * (second < limit)


_TAPS = np.array([(np.cos(2.4 * i), np.sin(2.4 * i)) * np.sqrt([(i * 7 % 16 + 0.5) / 16]) for i in range(16)])


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    nearest: np.ndarray, edges: np.ndarray, faces: np.ndarray, corners: np.ndarray, owner: np.ndarray,
    textures: np.ndarray, recolours: np.ndarray, finishes: np.ndarray,
    lamps: np.ndarray, projections: np.ndarray, shadows: np.ndarray,
    openness: np.ndarray, ambient: np.ndarray, eye: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Blinn-Phong. `corners` holds each vertex's position, normal and uv; `lamps` direction, colour and softness."""
    height, width = nearest.shape
    radiance, facing = np.full((height, width, 3), 0.3, np.float32), np.zeros((height, width), np.float32)
    at, light = np.empty(8), np.empty(3)
    for row in range(height):
        for column in range(width):
            face = nearest[row, column]
            if face < 0:
                continue
            a = edges[face, 0, 0] * column + edges[face, 0, 1] * row + edges[face, 0, 2]
            b = edges[face, 1, 0] * column + edges[face, 1, 1] * row + edges[face, 1, 2]
            c = edges[face, 2, 0] * column + edges[face, 2, 1] * row + edges[face, 2, 2]
            i, j, k, part, depth = faces[face, 0], faces[face, 1], faces[face, 2], owner[face], 1 / (a + b + c)
            for item in range(8):
                at[item] = (a * corners[i, item] + b * corners[j, item] + c * corners[k, item]) * depth
            vx, vy, vz = eye[0] - at[0], eye[1] - at[1], eye[2] - at[2]
            unit = 1 / np.sqrt(vx * vx + vy * vy + vz * vz)
            vx, vy, vz = vx * unit, vy * unit, vz * unit
            cosine = at[3] * vx + at[4] * vy + at[5] * vz
            unit = np.copysign(1 / np.sqrt(at[3] ** 2 + at[4] ** 2 + at[5] ** 2 + 1e-12), cosine)
            nx, ny, nz, cosine = at[3] * unit, at[4] * unit, at[5] * unit, cosine * unit
            facing[row, column] = cosine
            for channel in range(3):
                light[channel] = ambient[channel] * (0.8 + 0.2 * nz) * openness[row, column]
            shine, tap = 0.0, row % 4 * 4 + column % 4
            for lamp in range(len(lamps)):
                incidence = nx * lamps[lamp, 0] + ny * lamps[lamp, 1] + nz * lamps[lamp, 2]
                if incidence > 0:
                    dx, dy = _TAPS[tap, 0] * lamps[lamp, 6], _TAPS[tap, 1] * lamps[lamp, 6]
                    lit = _lit_share(shadows, projections, lamp, at[0], at[1], at[2], dx, dy)
                    for channel in range(3):
                        light[channel] += lit * incidence * lamps[lamp, 3 + channel]
                    mirror = 2 * incidence * cosine - (vx * lamps[lamp, 0] + vy * lamps[lamp, 1] + vz * lamps[lamp, 2])
                    shine += lit * lamps[lamp, 4] * max(mirror, 0.0) ** 16
            u = _mirrored(at[6] * finishes[part, 0], TEXTURE_SIZE)
            v = _mirrored(at[7] * finishes[part, 0], TEXTURE_SIZE)
            for channel in range(3):
                albedo = recolours[part, channel, 3]
                for source in range(3):
                    albedo += recolours[part, channel, source] * textures[part, v, u, source] * (1 / 255)
                # Textures are in display values, and light adds up linearly: gamma 2 is close enough.
                radiance[row, column, channel] = albedo * albedo * light[channel] + shine * finishes[part, 1] * 0.6
    return radiance, facing
