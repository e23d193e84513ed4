"""The places where robots work. All of it is background; objects rest on z = 0 around the origin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import furnishing, patterned, plain
from ftea_ros.synthetic.meshes import Mesh, blob, box, cylinder, join, lathe, tube, turn
from ftea_ros.synthetic.objects import Part, assortment
from ftea_ros.synthetic.placement import Space


@dataclass(frozen=True)
class Layout:
    parts: list[Part]
    space: Space
    elevation: tuple[float, float]  # of the camera, in degrees
    azimuth: float  # the most that it turns from the front, in degrees
    distance: tuple[float, float] = (0.5, 1.2)


def _furnished(rng: Generator, *meshes: Mesh) -> Part:
    return Part(join(meshes), furnishing(rng, float(np.ptp(meshes[0].vertices, axis=0).max())))


def _wall(rng: Generator, distance: float, ground: float, angle: float) -> list[Part]:
    """A wall with ledges, ducts, blinds, sockets and posters."""
    parts = [_furnished(rng, box((9, 0.1, 4), (0, distance + 0.05, ground)))]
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
        parts.append(_furnished(rng, box(size, (rng.uniform(-1, 1), distance, rng.uniform(0.08, 0.6)))))
    return [replace(part, mesh=part.mesh.moved(rotation=turn(2, angle))) for part in parts]


def _furniture(rng: Generator, loose: bool) -> list[Part]:
    """A cabinet, a chair, a person's legs or, if `loose`, things left on the floor."""
    match rng.integers(3 + loose):
        case 0:
            return [_furnished(rng, box(rng.uniform((0.3, 0.3, 0.4), (0.9, 0.6, 1.3))))]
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


def _room(rng: Generator, ground: float, reach: tuple[float, float, float], clutter: int) -> list[Part]:
    """The floor, and walls and furniture beyond `reach`: the distances to the back, the left and the right."""
    parts = [_furnished(rng, box((12, 12, 0.02), (0, 0, ground - 0.02)))]
    for angle, distance, chance in zip((0, np.pi / 2, -np.pi / 2), reach, (0.4, 0.2, 0.2), strict=True):
        near = rng.random() < chance
        parts += _wall(rng, distance + (rng.uniform(0.0, 0.1) if near else rng.uniform(1.2, 3.5)), ground, angle)
        for _ in range(0 if near else rng.integers(0, clutter + 1)):
            spot = turn(2, angle) @ (rng.uniform(-1.5, 1.5), distance + rng.uniform(0.3, 1.3), ground)
            yaw = turn(2, rng.uniform(0, 7))
            # On the surface that the objects rest on, a loose thing would be one of them.
            parts += [replace(part, mesh=part.mesh.moved(spot, yaw)) for part in _furniture(rng, ground < -0.3)]
    return parts


def _marks(rng: Generator, half_x: float, half_y: float) -> list[Part]:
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


def table(rng: Generator) -> Layout:
    half_x, half_y, height = rng.uniform(0.25, 0.55), rng.uniform(0.22, 0.42), rng.uniform(0.4, 0.85)
    back, left, right, front = np.array([half_y, half_x, half_x, half_y]) + rng.random(4) ** 2 * (1.5, 0.6, 0.6, 0.4)
    thickness = rng.uniform(0.02, 0.07)
    top = box((left + right, back + front, thickness), ((right - left) / 2, (back - front) / 2, -thickness))
    if rng.random() < 0.1:
        back = left = right = front = float(np.hypot(half_x, half_y))
        top = cylinder(back, thickness, -thickness)
    corners = [(x, y, -height) for x in (-0.65 * left, 0.65 * right) for y in (-0.65 * front, 0.65 * back)]
    legs = join([box((0.05, 0.05, height - thickness), corner) for corner in corners])
    parts = [_furnished(rng, top), Part(legs, plain(rng, 0.1)), *_room(rng, -height, (back, left, right), 4)]
    parts += _marks(rng, half_x, half_y)
    if back > 1.2:  # monitors and computers at the far end, out of reach
        for _ in range(rng.integers(0, 4)):
            base = (rng.uniform(-left, right), back + rng.uniform(0, 0.3), 0)
            parts.append(Part(box(rng.uniform(0.15, 0.5, 3), base), plain(rng, 0.1)))
    elevation = (18, 62) if rng.random() < 0.75 else (55, 90)
    return Layout(parts, Space((half_x, half_y)), elevation, 55, (0.45, 1.2) if rng.random() < 0.93 else (1.2, 2))


def floor(rng: Generator) -> Layout:
    reach = 0.5 + rng.random(3) * 0.7
    parts = _room(rng, 0, (reach[0], reach[1], reach[2]), 1) + _marks(rng, 1, 1)
    return Layout(parts, Space((0.5, 0.45)), (25, 90), 60, (0.6, 2))


def shelf(rng: Generator) -> Layout:
    half_x, half_y, gap, board = rng.uniform(0.22, 0.6), rng.uniform(0.13, 0.25), rng.uniform(0.28, 0.5), 0.022
    levels = (-gap - 2 * board, -board, gap)
    boards = [box((2 * half_x, 2 * half_y, board), (0, 0, z)) for z in levels]
    boards += [box((board, 2 * half_y, 2.2), (side * (half_x + board / 2), 0, -1.1)) for side in (-1, 1)]
    back = _furnished(rng, box((2 * half_x, board, 2.2), (0, half_y + board / 2, -1.1)))
    parts = [_furnished(rng, *boards), back, *_room(rng, -1.1, (half_y + 0.1, 1.2, 1.2), 1)]
    return Layout(parts, Space((half_x, half_y), gap), (0, 28), 22, (0.45, 1.1))


def _tray(rng: Generator, half_x: float, half_y: float, height: float) -> list[Part]:
    """A bottom and four walls that may flare, with rims, ribs, brackets and screws."""
    wall, rim = rng.uniform(0.004, 0.025), rng.uniform(0.005, 0.05)
    flare, ribs = rng.uniform(0, 0.7) ** 1.5 * (rng.random() < 0.6), rng.choice([0, 0, 0, 3, 6])
    head, spots = cylinder(rng.uniform(0.004, 0.011), rng.uniform(0.002, 0.007)), rng.integers(2, 5)
    on_wall, on_rim, on_floor, bracketed = rng.random(4) < (0.35, 0.35, 0.3, 0.2)
    rows, inset = rng.uniform(0.15, 0.9, rng.integers(1, 3)) * height, rng.uniform(0.75, 0.95)
    bottom, panels, screws = box((2 * half_x, 2 * half_y, 0.01), (0, 0, -0.01)), [], []
    for side, (along, out) in enumerate([(half_x, half_y), (half_y, half_x)] * 2):
        length, places = 2 * (along + height * np.sin(flare) + wall), np.linspace(-inset, inset, spots) * along
        pieces = [box((length, wall, height), (0, wall / 2, 0)), box((length + rim, rim, 0.008), (0, rim / 2, height))]
        pieces += [box((0.01, 0.008, height), (x, 0, 0)) for x in np.linspace(-along, along, ribs)]
        fixed = [head.moved((x, 0, z), turn(0, np.pi / 2)) for x in places for z in rows] * int(on_wall)
        fixed += [head.moved((x, rim / 2, height + 0.008)) for x in places] * int(on_rim)
        fixed += [box((0.05, 0.006, 0.6 * height), (x, 0, 0.3 * height)) for x in (-along, along)] * int(bracketed)
        around = turn(2, side * np.pi / 2)
        panels.append(join(pieces).moved((0, out, 0), turn(0, -flare)).moved(rotation=around))
        screws += [mesh.moved((0, out, 0), turn(0, -flare)).moved(rotation=around) for mesh in fixed]
        screws += [head.moved(around @ (x, out * inset, 0)) for x in places] * int(on_floor)
    parts = [_furnished(rng, bottom, *panels), *_marks(rng, half_x, half_y)]
    if rng.random() < 0.35:
        parts.append(_furnished(rng, box((2 * half_x, 2 * half_y, 0.001))))
    return parts + [Part(join(screws), plain(rng, 0.1))] if screws else parts


def _tote(rng: Generator, half_x: float, half_y: float, height: float) -> list[Part]:
    """A moulded crate, with round corners and a rolled rim."""
    top, lip = 1.12 + rng.uniform(0.02, 0.6) * height / half_x, rng.uniform(0.03, 0.14)
    profile = [(0, 0), (1.05, 0), (1.12, 0.01), (top, height), (top, height), (top + lip, height)]
    profile += [(top + lip, height), (top + lip, height - 0.02)]
    mesh = lathe(np.multiply(profile, (half_x, 1)), rng.uniform(0.1, 0.3), 40).scaled((1, half_y / half_x, 1))
    return [Part(mesh, plain(rng))]


def bin_(rng: Generator) -> Layout:
    half_x, height = rng.uniform(0.17, 0.34), rng.uniform(0.06, 0.28)
    half_y = half_x * rng.uniform(0.62, 0.9)
    parts = (_tray if rng.random() < 0.75 else _tote)(rng, half_x, half_y, height)
    if rng.random() < 0.4:  # on a bench, or in a frame of rails
        bench = rng.uniform(0.15, 0.8, 2) + (2 * half_x, 2 * half_y)
        parts += [_furnished(rng, box((*bench, 0.03), (0, 0, -0.042))), *_room(rng, -0.7, (0.8, 0.9, 0.9), 2)]
        rails = [box((0.04, 2, 0.04), (side * bench[0] / 2, 0, -0.012)) for side in (-1, 1)]
        parts += [Part(join(rails), plain(rng, 0.1))] * (rng.random() < 0.4)
    else:
        parts += _room(rng, -0.012, (0.6, 0.7, 0.7), 1)
    return Layout(parts, Space((half_x, half_y), height + 0.1), (55, 90), 180, (1.7 * half_x, 4.2 * half_x))


def drawer(rng: Generator) -> Layout:
    half_x, half_y, height = rng.uniform(0.2, 0.4), rng.uniform(0.15, 0.24), rng.uniform(0.07, 0.18)
    cabinet = box((2 * half_x + rng.uniform(0.06, 1), 0.55, 0.65 + height), (0, half_y + 0.28, -0.6))
    front = box((2 * half_x + 0.05, 0.02, height + 0.04), (0, -half_y - 0.02, -0.02))
    parts = [*_tray(rng, half_x, half_y, height), _furnished(rng, cabinet, front)]
    parts += _room(rng, -0.6, (half_y + 0.56, 1, 1), 1)
    return Layout(parts, Space((half_x, half_y), height + 0.05), (48, 85), 30, (0.45, 1.0))


def conveyor(rng: Generator) -> Layout:
    half_y, rail = rng.uniform(0.16, 0.3), rng.uniform(0.01, 0.06)
    rails = [box((5, 0.03, rail + 0.08), (0, side * (half_y + 0.015), -0.08)) for side in (-1, 1)]
    parts = [_furnished(rng, box((5, 2 * half_y, 0.05), (0, 0, -0.05))), Part(join(rails), plain(rng, 0.2))]
    return Layout(parts + _room(rng, -0.8, (0.9, 2.5, 2.5), 3), Space((0.55, half_y)), (35, 90), 40)


def cart(rng: Generator) -> Layout:
    half_x, half_y = rng.uniform(0.3, 0.45), rng.uniform(0.2, 0.3)
    corners = [(x, y, -0.7) for x in (-half_x, half_x) for y in (-half_y, half_y)]
    posts = join([cylinder(0.012, 0.7 + rng.uniform(0, 0.1)).moved(corner) for corner in corners])
    decks = [box((2 * half_x, 2 * half_y, 0.02), (0, 0, z)) for z in (-0.02, -0.35, -0.62)]
    parts = [_furnished(rng, *decks), Part(posts, plain(rng, 0.1)), *_room(rng, -0.7, (0.6, 0.8, 0.8), 3)]
    return Layout(parts, Space((half_x - 0.02, half_y - 0.02)), (25, 70), 50)


LAYOUTS: dict[str, tuple[Callable[[Generator], Layout], float]] = {  # with each one's share of the scenes
    "table": (table, 0.64),
    "floor": (floor, 0.1),
    "bin": (bin_, 0.15),
    "shelf": (shelf, 0.07),
    "drawer": (drawer, 0.04),
    # Only when asked for by name, so that a validation set can have places that training never saw.
    "conveyor": (conveyor, 0),
    "cart": (cart, 0),
}
