"""The robot's own body, which is background wherever it shows."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ftea_ros.synthetic.materials import plain
from ftea_ros.synthetic.meshes import blob, box, join, tube, turn
from ftea_ros.synthetic.objects import Part
from ftea_ros.synthetic.raster import Camera


def robot_arm(rng: Generator, target: np.ndarray) -> list[Part]:
    """Links, joints and a two-finger hand that reach in from one side and hover over the objects."""
    side = turn(2, rng.uniform(-2, 2))[:, 1]
    wrist = target * (1, 1, 0) + side * rng.uniform(0.05, 0.3) + (0, 0, rng.uniform(0.2, 0.45))
    base = side * rng.uniform(0.5, 0.8)
    joints = np.array(
        [base - (0, 0, 0.7), base + (0, 0, 0.2), (base + wrist) / 2 + (0, 0, 0.4), wrist + (0, 0, 0.1), wrist]
    )
    radius, paint, trim = rng.uniform(0.03, 0.055), plain(rng, 0.25), plain(rng, 0.2)
    links = [tube(np.linspace(a, b, 3), radius) for a, b in pairwise(joints)]
    knuckles = [blob([radius * 2.7] * 3, (0.5, 1)).moved(joint) for joint in joints[1:-1]]
    opening = rng.uniform(0.015, 0.05)
    hand = [box((0.14, 0.05, 0.05), (0, 0, -0.05))] + [
        box((0.014, 0.02, 0.07), (x, 0, -0.12)) for x in (-opening, opening)
    ]
    gripper = join(hand).moved(wrist, turn(2, rng.uniform(0, 7)))
    return [Part(join(links), paint), Part(join(knuckles), paint if rng.random() < 0.5 else trim), Part(gripper, trim)]


def fingers(rng: Generator, camera: Camera, reach: float = 0.17) -> list[Part]:
    """What a wrist camera sees of its own hand: two fingers that reach in from the bottom of the picture."""
    tip, thickness = rng.uniform(0.08, reach), rng.uniform(0.004, 0.009)
    edge = tip * camera.shape[0] / 2 / camera.intrinsics.fy
    opening, low = rng.uniform(0.012, 0.045), edge * rng.uniform(0.25, 0.75)
    paint, pad, parts = plain(rng, 0.15), plain(rng, 0.2), []
    for side in (-1, 1):
        end = np.array([side * opening, low, tip])
        root = np.array([side * (opening + rng.uniform(0, 0.012)), edge + 0.02, tip - 0.05])
        parts.append(Part(tube(np.linspace(root, end, 3), np.array([1.6, 1.3, 1]) * thickness), paint))
        parts.append(Part(blob(np.array([2, 3, 4]) * thickness, (0.3, 0.3)).moved(end), pad))
    return [Part(part.mesh.moved(camera.position, camera.rotation), part.material) for part in parts]
