"""The places where robots work. All of it is background; objects rest on z = 0 around the origin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import plain
from ftea_ros.synthetic.meshes import box, cylinder, join, lathe, turn
from ftea_ros.synthetic.objects import Part
from ftea_ros.synthetic.placement import Space
from ftea_ros.synthetic.rooms import furnished, marks, room


@dataclass(frozen=True)
class Layout:
    parts: list[Part]
    space: Space
    elevation: tuple[float, float]  # of the camera, in degrees
    azimuth: float  # the most that it turns from the front, in degrees
    distance: tuple[float, float] = (0.5, 1.2)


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
    parts = [furnished(rng, top), Part(legs, plain(rng, 0.1)), *room(rng, -height, (back, left, right), 4)]
    parts += marks(rng, half_x, half_y)
    if back > 1.2:  # monitors and computers at the far end, out of reach
        for _ in range(rng.integers(0, 4)):
            base = (rng.uniform(-left, right), back + rng.uniform(0, 0.3), 0)
            parts.append(Part(box(rng.uniform(0.15, 0.5, 3), base), plain(rng, 0.1)))
    elevation = (18, 62) if rng.random() < 0.75 else (55, 90)
    return Layout(parts, Space((half_x, half_y)), elevation, 55, (0.45, 1.2) if rng.random() < 0.93 else (1.2, 2))


def floor(rng: Generator) -> Layout:
    reach = 0.5 + rng.random(3) * 0.7
    parts = room(rng, 0, (reach[0], reach[1], reach[2]), 1) + marks(rng, 1, 1)
    return Layout(parts, Space((0.5, 0.45)), (25, 90), 60, (0.6, 2))


def shelf(rng: Generator) -> Layout:
    half_x, half_y, gap, board = rng.uniform(0.22, 0.6), rng.uniform(0.13, 0.25), rng.uniform(0.28, 0.5), 0.022
    levels = (-gap - 2 * board, -board, gap)
    boards = [box((2 * half_x, 2 * half_y, board), (0, 0, z)) for z in levels]
    boards += [box((board, 2 * half_y, 2.2), (side * (half_x + board / 2), 0, -1.1)) for side in (-1, 1)]
    back = furnished(rng, box((2 * half_x, board, 2.2), (0, half_y + board / 2, -1.1)))
    parts = [furnished(rng, *boards), back, *room(rng, -1.1, (half_y + 0.1, 1.2, 1.2), 1)]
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
    parts = [furnished(rng, bottom, *panels), *marks(rng, half_x, half_y)]
    if rng.random() < 0.35:
        parts.append(furnished(rng, box((2 * half_x, 2 * half_y, 0.001))))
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
        parts += [furnished(rng, box((*bench, 0.03), (0, 0, -0.042))), *room(rng, -0.7, (0.8, 0.9, 0.9), 2)]
        rails = [box((0.04, 2, 0.04), (side * bench[0] / 2, 0, -0.012)) for side in (-1, 1)]
        parts += [Part(join(rails), plain(rng, 0.1))] * (rng.random() < 0.4)
    else:
        parts += room(rng, -0.012, (0.6, 0.7, 0.7), 1)
    return Layout(parts, Space((half_x, half_y), height + 0.1), (55, 90), 180, (1.7 * half_x, 4.2 * half_x))


def drawer(rng: Generator) -> Layout:
    half_x, half_y, height = rng.uniform(0.2, 0.4), rng.uniform(0.15, 0.24), rng.uniform(0.07, 0.18)
    cabinet = box((2 * half_x + rng.uniform(0.06, 1), 0.55, 0.65 + height), (0, half_y + 0.28, -0.6))
    front = box((2 * half_x + 0.05, 0.02, height + 0.04), (0, -half_y - 0.02, -0.02))
    parts = [*_tray(rng, half_x, half_y, height), furnished(rng, cabinet, front)]
    parts += room(rng, -0.6, (half_y + 0.56, 1, 1), 1)
    return Layout(parts, Space((half_x, half_y), height + 0.05), (48, 85), 30, (0.45, 1.0))


def conveyor(rng: Generator) -> Layout:
    half_y, rail = rng.uniform(0.16, 0.3), rng.uniform(0.01, 0.06)
    rails = [box((5, 0.03, rail + 0.08), (0, side * (half_y + 0.015), -0.08)) for side in (-1, 1)]
    parts = [furnished(rng, box((5, 2 * half_y, 0.05), (0, 0, -0.05))), Part(join(rails), plain(rng, 0.2))]
    return Layout(parts + room(rng, -0.8, (0.9, 2.5, 2.5), 3), Space((0.55, half_y)), (35, 90), 40)


def cart(rng: Generator) -> Layout:
    half_x, half_y = rng.uniform(0.3, 0.45), rng.uniform(0.2, 0.3)
    corners = [(x, y, -0.7) for x in (-half_x, half_x) for y in (-half_y, half_y)]
    posts = join([cylinder(0.012, 0.7 + rng.uniform(0, 0.1)).moved(corner) for corner in corners])
    decks = [box((2 * half_x, 2 * half_y, 0.02), (0, 0, z)) for z in (-0.02, -0.35, -0.62)]
    parts = [furnished(rng, *decks), Part(posts, plain(rng, 0.1)), *room(rng, -0.7, (0.6, 0.8, 0.8), 3)]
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
