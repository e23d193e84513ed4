"""Things that a robot picks up, each a few meshes with their materials."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import Material, patterned, plain, printed
from ftea_ros.synthetic.meshes import Mesh, blob, box, cylinder, lathe, tube, turn


@dataclass(frozen=True)
class Part:
    mesh: Mesh
    material: Material
    label: int = 0  # 0 is background


def _between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform, since small things are commoner than large."""
    return low * (high / low) ** rng.random()


def _finish(rng: Generator, print_share: float) -> Material:
    return printed(rng) if rng.random() < print_share else plain(rng)


def _resting(rng: Generator, parts: list[Part], lying: float, inverted: float = 0.1) -> list[Part]:
    angle = rng.choice(np.array([np.pi / 2, np.pi, 0]), p=[lying, inverted, 1 - lying - inverted])
    return [replace(part, mesh=part.mesh.moved(rotation=turn(0, angle))) for part in parts]


def _perhaps_clear(rng: Generator, material: Material) -> Material:
    return replace(plain(rng, 0.3), clear=True, gloss=0.8) if rng.random() < 0.04 else material


def carton(rng: Generator) -> list[Part]:
    longest = rng.uniform(0.07, 0.3) if rng.random() < 0.95 else rng.uniform(0.3, 0.42)
    size = rng.permutation([longest, longest * rng.uniform(0.22, 0.9), max(0.015, longest * rng.uniform(0.12, 0.5))])
    if rng.random() < 0.2:
        return [Part(blob(size, (rng.uniform(0.08, 0.25), rng.uniform(0.08, 0.3))), _finish(rng, 0.7))]
    parts = [Part(box(size), _finish(rng, 0.85))]
    if rng.random() < 0.15:  # one face in other colours
        parts.append(Part(box((size[0], size[1], 0.001), (0, 0, size[2])), _finish(rng, 0.6)))
    return parts


def book(rng: Generator) -> list[Part]:
    length, thickness, cover = rng.uniform(0.1, 0.3), _between(rng, 0.006, 0.05), _finish(rng, 0.8)
    width = length * rng.uniform(0.3, 0.8)
    pages = Part(box((width - 0.004, length - 0.004, thickness)), patterned(rng, np.array([0.9, 0.88, 0.8]), 0.1))
    covers = [box((width, length, 0.002), (0, 0, z)) for z in (-0.002, thickness)]
    covers.append(box((0.003, length, thickness), (-width / 2, 0, 0)))
    return _resting(rng, [pages, *(Part(mesh, cover) for mesh in covers)], 0.15)


def can(rng: Generator) -> list[Part]:
    squat = rng.random() < 0.22
    radius = rng.uniform(0.04, 0.11) if squat else rng.uniform(0.02, 0.058)
    height = rng.uniform(0.025, 0.09) if squat else min(0.27, radius * rng.uniform(2, 6.5))
    body = _finish(rng, 0.85)
    parts = [Part(cylinder(radius, height), body)]
    if rng.random() < 0.75:
        lip, outer = rng.uniform(0.003, 0.022), radius * rng.uniform(0.97, 1.05)
        top, floor = (outer, height + lip), (outer * 0.92, height + lip - rng.uniform(0, 0.003))
        profile = [(outer, height), top, top, (outer * 0.94, height + lip), floor, floor, (0, floor[1])]
        parts.append(Part(lathe(profile), body if rng.random() < 0.25 else _finish(rng, 0.25)))
    return _resting(rng, parts, 0.08 if squat else 0.25)


def bottle(rng: Generator) -> list[Part]:
    radius, height = rng.uniform(0.02, 0.05), rng.uniform(0.08, 0.27)
    neck, shoulder, waist = radius * rng.uniform(0.3, 0.75), rng.uniform(0.5, 0.85), rng.uniform(0.85, 1.05)
    roundness = 1.0 if rng.random() < 0.65 else rng.uniform(0.4, 0.8)
    radii = [0, 0.9 * radius, radius, radius * waist, radius, (radius + neck) * 0.55, neck, neck]
    heights = np.array([0, 0, 0.04, shoulder / 2, shoulder, (shoulder + 0.93) / 2, 0.94, 1]) * height
    parts = [
        Part(lathe(np.column_stack([radii, heights]), roundness), _perhaps_clear(rng, _finish(rng, 0.4))),
        Part(cylinder(neck * 1.12, rng.uniform(0.01, 0.035), height), plain(rng)),
    ]
    if rng.random() < 0.6:
        label = [(radius * max(1.01, waist + 0.01), height * shoulder * share) for share in (0.2, 0.9)]
        parts.append(Part(lathe(label, roundness), printed(rng)))
    squash = (1, 1 if rng.random() < 0.6 else rng.uniform(0.5, 0.8), 1)
    return _resting(rng, [replace(part, mesh=part.mesh.scaled(squash)) for part in parts], 0.3, 0.02)


def _vessel(
    rng: Generator, radius: float, height: float, foot: float, bulge: float, roundness: float = 1
) -> list[Part]:
    """An open container, often another colour inside. `foot` is the base's share of the radius."""
    rise, wall = np.linspace(0, 1, 7) ** 1.5, rng.uniform(0.002, 0.006)
    outside = np.column_stack([radius * (foot + (1 - foot) * rise**bulge), height * rise])
    inside = np.column_stack([outside[:, 0] - wall, np.maximum(outside[:, 1], wall)])[::-1]
    rim = (radius + rng.choice([0, 0, 0.007]), height)
    outer = _perhaps_clear(rng, _finish(rng, 0.35))
    inner = outer if outer.clear or rng.random() < 0.55 else plain(rng, 0.25)
    return [
        Part(lathe([(0, 0), outside[0], *outside], roundness), outer),
        Part(lathe([rim, inside[0], *inside, (0, wall)], roundness), inner),
    ]


def mug(rng: Generator) -> list[Part]:
    radius, height = rng.uniform(0.028, 0.05), rng.uniform(0.06, 0.13)
    parts = _vessel(rng, radius, height, rng.uniform(0.65, 1) if rng.random() < 0.5 else 1, rng.uniform(0.4, 1))
    if rng.random() < 0.7:
        angle = np.linspace(-1.75, 1.75, 9)
        reach = radius * 0.97 + rng.uniform(0.02, 0.035) * np.cos(angle)
        path = np.column_stack([reach, 0 * angle, height * (0.53 + 0.3 * np.sin(angle))])
        parts.append(Part(tube(path, rng.uniform(0.004, 0.007)), parts[rng.integers(2)].material))
    return _resting(rng, parts, 0.12)


def bowl(rng: Generator) -> list[Part]:
    radius, tub = rng.uniform(0.05, 0.125), rng.random() < 0.25
    foot = rng.uniform(0.75, 0.95) if tub or rng.random() < 0.3 else rng.uniform(0.35, 0.6)
    parts = _vessel(rng, radius, radius * rng.uniform(0.2, 1.1), foot, rng.uniform(0.4, 0.9), 0.3 if tub else 1)
    squash = (1, rng.uniform(0.6, 1) if tub else 1, 1)
    return _resting(rng, [replace(part, mesh=part.mesh.scaled(squash)) for part in parts], 0, 0.25)


def _lumps(rng: Generator, amplitude: float) -> np.ndarray:
    return rng.normal(size=(6, 5)) * (2.5, 2.5, 2.5, 3, amplitude)


def fruit(rng: Generator) -> list[Part]:
    size = _between(rng, 0.035, 0.16) * rng.uniform(0.75, 1.15, 3)
    return [Part(blob(size, (1, 1), _lumps(rng, 0.03 * rng.random())), _finish(rng, 0.15))]


def bag(rng: Generator) -> list[Part]:
    size = rng.uniform(0.08, 0.26) * np.array([1, rng.uniform(0.5, 0.9), rng.uniform(0.12, 0.45)])
    mesh = blob(size, (rng.uniform(0.7, 1.6), rng.uniform(0.2, 0.7)), _lumps(rng, rng.uniform(0.015, 0.07)))
    return _resting(rng, [Part(mesh, _finish(rng, 0.65))], 0.15)


def stick(rng: Generator) -> list[Part]:
    """Pens, bananas, torches and screwdrivers."""
    length, along = rng.uniform(0.1, 0.25), np.linspace(-0.5, 0.5, 9)
    bend = rng.uniform(0, 1) * (rng.random() < 0.35)
    path = np.column_stack([along, bend * along**2, 0 * along]) * length
    radius = _between(rng, 0.005, 0.022) * (1 - 2.5 * bend * along**2)
    parts = [Part(tube(path, radius), _finish(rng, 0.25))]
    if rng.random() < 0.5:
        parts.append(Part(tube(path[:4], radius[:4] * rng.uniform(1.1, 1.8)), plain(rng)))
    return parts


def cap(rng: Generator) -> list[Part]:
    radius, cloth = rng.uniform(0.07, 0.1), _finish(rng, 0.2)
    angle = np.linspace(0, np.pi / 2, 7)
    crown = lathe(np.column_stack([np.cos(angle), np.sin(angle) * rng.uniform(0.8, 1.2)]) * radius)
    peak = blob((1.7 * radius, 1.7 * radius, 0.015), (1, 0.7)).moved((0.9 * radius, 0, 0.007))
    return [Part(crown, cloth), Part(peak, cloth if rng.random() < 0.7 else plain(rng))]


def gadget(rng: Generator) -> list[Part]:
    """Tools and toys: a few solids that grow out of each other."""
    finishes, scale, parts, joint = [plain(rng), _finish(rng, 0.3)], rng.uniform(0.06, 0.17), [], np.zeros(3)
    for _ in range(rng.integers(2, 5)):
        size = scale * np.array([rng.uniform(0.5, 1.1), rng.uniform(0.2, 0.55), rng.uniform(0.2, 0.45)])
        rotation = turn(2, rng.integers(4) * np.pi / 2 + rng.normal(0, 0.25))
        mesh = blob(size, (rng.uniform(0.2, 1), rng.uniform(0.2, 1))).moved((size[0] * 0.3, 0, 0))
        parts.append(Part(mesh.moved(joint, rotation), finishes[int(rng.random() < 0.3)]))
        joint = joint + rotation[:, 0] * size[0] * rng.uniform(0.2, 0.65)
    return _resting(rng, parts, 0.3)


def _inked(rng: Generator, meshes: list[Mesh]) -> list[Part]:
    """The pieces of a moulded product: most in the body's colour, the rest in one or two others."""
    finishes = [_finish(rng, 0.25), plain(rng, 0.15), plain(rng)]
    return [Part(mesh, finishes[rng.choice(3, p=[0.55, 0.35, 0.1])]) for mesh in meshes]


def drill(rng: Generator) -> list[Part]:
    """Drills, hair dryers and spray guns: a barrel on a grip on a foot."""
    height, length, girth = rng.uniform(0.11, 0.2), rng.uniform(0.1, 0.19), rng.uniform(0.04, 0.065)
    lean, top = rng.uniform(0, 0.03), (0.15 * length, 0, height)
    meshes = [
        blob((length, girth, girth * rng.uniform(1, 1.3)), (rng.uniform(0.4, 1), 0.4)).moved(top),
        tube(np.linspace((-lean, 0, 0.02), (0, 0, height), 4), girth * rng.uniform(0.3, 0.42)),
        tube(np.linspace(top, (length * rng.uniform(0.7, 0.95), 0, height), 3), girth * rng.uniform(0.15, 0.35)),
        blob(rng.uniform((0.05, 0.045, 0.025), (0.12, 0.08, 0.06)), (0.3, 0.3)).moved((0.01 - lean, 0, 0.02)),
    ]
    return _resting(rng, _inked(rng, meshes), 0.5, 0)


def jug(rng: Generator) -> list[Part]:
    """Pitchers, kettles and pans."""
    radius, pan = rng.uniform(0.05, 0.09), rng.random() < 0.25
    height = rng.uniform(0.04, 0.1) if pan else rng.uniform(0.12, 0.25)
    parts = _vessel(rng, radius, height, rng.uniform(0.7, 1.25), rng.uniform(0.6, 1.4))
    trim = parts[0].material if rng.random() < 0.55 else plain(rng, 0.3)
    angle = np.linspace(-1.7, 1.7, 9)
    reach = radius + (0.06 * (angle + 1.7) if pan else rng.uniform(0.03, 0.06) * np.cos(angle))
    path = np.column_stack([reach, 0 * angle, height * (0.85 if pan else 0.6 + 0.3 * np.sin(angle)) + 0 * angle])
    parts.append(Part(tube(path, rng.uniform(0.007, 0.013)), trim))
    if rng.random() < 0.6:
        knob = height + rng.uniform(0.005, 0.03)
        parts.append(
            Part(lathe([(radius * 1.03, height), (0.015, knob), (0.018, knob + 0.015), (0, knob + 0.015)]), trim)
        )
    return _resting(rng, parts, 0.08, 0.03)


def food_box(rng: Generator) -> list[Part]:
    """A tub whose lid overhangs it, most often in another colour."""
    radius, height, roundness = rng.uniform(0.04, 0.12), rng.uniform(0.03, 0.1), rng.choice(np.array([0.2, 0.35, 1]))
    body = _vessel(rng, radius, height, rng.uniform(0.75, 0.95), 1, roundness)[0]
    lid = cylinder(radius + rng.uniform(0.002, 0.008), rng.uniform(0.005, 0.018), height - 0.003, roundness)
    squash = (1, rng.uniform(0.55, 1) if roundness < 1 else 1, 1)
    parts = [body, Part(lid, _finish(rng, 0.35))]
    return _resting(rng, [replace(part, mesh=part.mesh.scaled(squash)) for part in parts], 0.03)


def hinged(rng: Generator) -> list[Part]:
    """Staplers, pliers and clamps: two bars that meet at one end."""
    size = rng.uniform((0.09, 0.015, 0.01), (0.2, 0.045, 0.028))
    bar = blob(size, (rng.uniform(0.2, 0.7), 0.3)).moved((size[0] * rng.uniform(0.25, 0.45), 0, 0))
    upper = bar.moved((0, 0, size[2] * 0.8), turn(1, -rng.uniform(0.1, 0.45)))
    return _resting(rng, _inked(rng, [bar, upper, blob([size[1] * 1.1] * 3, (0.6, 0.6))]), 0.5, 0)


def plush(rng: Generator) -> list[Part]:
    """Soft toys: a body with a head and limbs."""
    size = rng.uniform(0.06, 0.15)
    meshes = [blob(size * rng.uniform(0.65, 1.1, 3), (1, 1), _lumps(rng, 0.03))]
    for share in (rng.uniform(0.5, 0.8), *rng.uniform(0.25, 0.45, rng.integers(2, 6))):
        direction = rng.normal(size=3) * (1, 1, 0.5)
        spot = direction / np.linalg.norm(direction) * size * (0.35 + 0.3 * share)
        meshes.append(blob(size * share * rng.uniform(0.7, 1.4, 3), (1, 1)).moved(spot))
    return _inked(rng, meshes)


def ring(rng: Generator) -> list[Part]:
    """Rolls of tape and paper."""
    outer, height = rng.uniform(0.03, 0.065), _between(rng, 0.015, 0.12)
    inner = outer * rng.uniform(0.3, 0.8)
    profile = np.repeat([(inner, 0), (outer, 0), (outer, height), (inner, height), (inner, 0)], 2, axis=0)[1:-1]
    return _resting(rng, [Part(lathe(profile), _finish(rng, 0.2))], 0.15)


Maker = Callable[[Generator], list[Part]]
_SHARES: dict[Maker, float] = {
    carton: 36, book: 7, can: 16, bottle: 9, mug: 9, bowl: 9, fruit: 5, bag: 5, stick: 4, gadget: 6, cap: 1,
    drill: 4, jug: 3, food_box: 4, hinged: 2, plush: 2, ring: 1.5,
}  # fmt: skip


def assortment(rng: Generator, count: int, scale: float = 1.0) -> list[list[Part]]:
    """Objects in resting poses. A scene favours some kinds, and may repeat one object."""
    makers = list(_SHARES)
    shares = rng.dirichlet(np.array(list(_SHARES.values())) * rng.choice([0.015, 0.1, 1]))
    repeats = rng.choice([0.02, 0.7], p=[0.88, 0.12])
    things: list[list[Part]] = []
    for _ in range(count):
        if things and rng.random() < repeats:
            things.append(things[-1])
        else:
            parts = makers[rng.choice(len(makers), p=shares)](rng)
            things.append([replace(part, mesh=part.mesh.scaled(scale)) for part in parts])
    return things
