"""What surrounds any layout: floor, walls, furniture and marks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import furnishing, patterned, plain
from ftea_ros.synthetic.meshes import Mesh, blob, box, cylinder, join, lathe, tube, turn
from ftea_ros.synthetic.objects import Part, assortment


def furnished(rng: Generator, *meshes: Mesh) -> Part:
    return Part(join(meshes), furnishing(rng, float(np.ptp(meshes[0].vertices, axis=0).max())))


def _wall(rng: Generator, distance: float, ground: float, angle: float) -> list[Part]:
    """A wall with ledges, ducts, blinds, sockets and posters."""
    parts = [furnished(rng, box((9, 0.1, 4), (0, distance + 0.05, ground)))]
    for _ in range(rng.integers(0, 4)):
        size, z = (9.0, rng.uniform(0.01, 0.16), rng.uniform(0.02, 0.16)), rng.uniform(0, 0.45) * (rng.random() < 0.7)
        rows = 12 if rng.random() < 0.1 else 1
        parts.append(
            Part(join([box(size, (0, distance, z + 1.4 * size[2] * i)) for i in range(rows)]), plain(rng, 0.1))
        )
    if rng.random() < 0.2:
        (width, pitch), corner = rng.uniform((0.5, 0.02), (1.6, 0.05)), (rng.uniform(-0.6, 0.6), distance - 0.02, 0.1)
        slats = [box((width, 0.025, pitch * 0.6), np.add(corner, (0, 0, pitch * row))) for row in range(1, 25)]
        glass = patterned(rng, np.full(3, rng.choice([0.1, 2.0])), 0.2)  # night, or blinding daylight
        parts += [Part(join(slats), plain(rng, 0.05)), Part(box((width, 0.002, 25 * pitch), corner), glass)]
    for _ in range(rng.integers(0, 4)):
        size = (rng.uniform(0.06, 0.4), 0.012, rng.uniform(0.06, 0.3))
        parts.append(furnished(rng, box(size, (rng.uniform(-1, 1), distance, rng.uniform(0.08, 0.6)))))
    return [replace(part, mesh=part.mesh.moved(rotation=turn(2, angle))) for part in parts]


def _furniture(rng: Generator, loose: bool) -> list[Part]:
    """A cabinet, a chair, a person's legs or, if `loose`, things left on the floor."""
    match rng.integers(3 + loose):
        case 0:
            return [furnished(rng, box(rng.uniform((0.3, 0.3, 0.4), (0.9, 0.6, 1.3))))]
        case 1:
            spokes = [box((0.6, 0.04, 0.04), (0, 0, 0.05)).moved(rotation=turn(2, angle)) for angle in (0, 1.1, 2.1)]
            seat = blob((0.48, 0.48, 0.08), (0.5, 0.5)).moved((0, 0, 0.46))
            back = blob((0.44, 0.07, 0.45), (0.5, 0.5)).moved((0, 0.23, 0.75))
            return [Part(join([*spokes, cylinder(0.03, 0.45), seat, back]), plain(rng, 0.3))]
        case 2:
            paths = [np.array([(x, 0, 0), (x, rng.normal(0, 0.1), 0.5), (x * 0.7, 0, 1.3)]) for x in (-0.12, 0.12)]
            return [Part(join([tube(path, (0.05, 0.08, 0.13)) for path in paths]), plain(rng, 0.3))]
        case _:
            return [replace(part, mesh=part.mesh.moved((0, 0, 0.1))) for part in assortment(rng, 1, 2)[0]]


def room(rng: Generator, ground: float, reach: tuple[float, float, float], clutter: int) -> list[Part]:
    """The floor, and walls and furniture beyond `reach`: the distances to the back, the left and the right."""
    parts = [furnished(rng, box((12, 12, 0.02), (0, 0, ground - 0.02)))]
    for angle, distance, chance in zip((0, np.pi / 2, -np.pi / 2), reach, (0.4, 0.2, 0.2), strict=True):
        near = rng.random() < chance
        parts += _wall(rng, distance + (rng.uniform(0.0, 0.1) if near else rng.uniform(1.2, 3.5)), ground, angle)
        for _ in range(0 if near else rng.integers(0, clutter + 1)):
            spot = turn(2, angle) @ (rng.uniform(-1.5, 1.5), distance + rng.uniform(0.3, 1.3), ground)
            yaw = turn(2, rng.uniform(0, 7))
            # On the surface that the objects rest on, a loose thing would be one of them.
            parts += [replace(part, mesh=part.mesh.moved(spot, yaw)) for part in _furniture(rng, ground < -0.3)]
    return parts


def marks(rng: Generator, half_x: float, half_y: float) -> list[Part]:
    """Tape, seams, stains and rows of holes, flush with the surface: colour edges that are not objects."""
    parts = []
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.2)):
        x, y, width = rng.uniform(-half_x, half_x), rng.uniform(-half_y, half_y), rng.uniform(0.003, 0.025)
        match rng.integers(4):
            case 0:
                mark = box((2 * half_x, width, 2e-4), (0, y, 0))
            case 1:
                mark = box((width, 2 * half_y, 2e-4), (x, 0, 0))
            case 2:
                mark = blob((4 * width, 3 * width, 4e-4), (1, 1), rng.normal(size=(6, 5)) * (3, 3, 3, 3, 0.12))
                mark = mark.moved((0.8 * x, 0.8 * y, 0))
            case _:
                hole = lathe([(0, 2e-4), (width / 3 + 0.002, 2e-4)], segments=8)
                mark = join([hole.moved((along, y, 0)) for along in np.linspace(-0.9, 0.9, 9) * half_x])
        parts.append(Part(mark, plain(rng, 0.25)))
    return parts
