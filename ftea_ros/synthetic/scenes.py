"""A seed becomes a scene, and a scene a labelled frame."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from ftea_ros.frame import Frame
from ftea_ros.synthetic import sensor
from ftea_ros.synthetic.layouts import LAYOUTS, Layout
from ftea_ros.synthetic.meshes import join
from ftea_ros.synthetic.objects import Part, assortment
from ftea_ros.synthetic.placement import arrange
from ftea_ros.synthetic.raster import Camera, rasterise
from ftea_ros.synthetic.render import Light, View, render
from ftea_ros.synthetic.robots import fingers, robot_arm

_SMOOTH_WIDTH = 640  # smaller pictures are rendered at twice their size, so that their edges blend as real ones do


@dataclass(frozen=True)
class Scene:
    parts: list[Part]
    lights: list[Light]
    ambient: np.ndarray
    camera: Camera
    sensor: str


def generate(
    seed: int | tuple[int, ...],
    size: tuple[int, int] = (640, 480),
    layout: str | None = None,
    objects: int | None = None,
) -> tuple[Frame, np.ndarray]:
    """A frame of this width and height, and its H x W labels. What is not given is drawn from the seed."""
    rng = np.random.default_rng(seed)
    return photograph(rng, compose(rng, size, layout, objects))


def compose(
    rng: Generator, size: tuple[int, int], layout: str | None = None, objects: int | None = None, close_ups: bool = True
) -> Scene:
    layout = layout or str(rng.choice(list(LAYOUTS), p=[share for _, share in LAYOUTS.values()]))
    place = LAYOUTS[layout][0](rng)
    if objects is None:
        low, high = [(0, 0), (1, 1), (2, 5), (6, 14), (15, 30)][rng.choice(5, p=[0.04, 0.03, 0.4, 0.35, 0.18])]
        objects = int(rng.integers(low, high + 1))
    scale = rng.uniform(0.8, 1.15) * (0.75 if layout in ("bin", "drawer") else 1)
    spread = rng.uniform(0.03, 0.1) * np.sqrt(objects + 1)
    azimuth = np.radians(rng.uniform(-1, 1) * place.azimuth)
    things = arrange(rng, assortment(rng, objects, scale), place.space, spread, azimuth)
    camera, target = _aim(rng, place, things, size, azimuth, close_ups)
    while not _can_see(camera, target, place.parts, things):
        azimuth /= 2  # walls stand to the back and the sides
        camera, target = _aim(rng, place, things, size, azimuth, close_ups)
    robot = robot_arm(rng, target) if layout != "shelf" and rng.random() < 0.12 else []
    if robot and np.quantile(_glimpse(camera, robot), 0.95) > 1 / 0.1:  # the camera would be inside it
        robot = []
    if rng.random() < (0.25 if np.linalg.norm(camera.position - target) < 0.4 else 0.03):
        robot += fingers(rng, camera)
    lights = [
        Light(
            rng.uniform(-2.2, 2.2),
            rng.uniform(0.35, 1.5),
            rng.uniform(0.1, 0.8) * np.exp(rng.normal(0, 0.06, 3)),
            rng.uniform(0.7, 5),
        )
        for _ in range(2)
    ]
    ambient = rng.uniform(0.2, 0.9) * np.exp(rng.normal(0, 0.06, 3))
    kind = str(rng.choice(list(sensor.SENSORS), p=list(sensor.SENSORS.values())))
    return Scene(place.parts + things + robot, lights, ambient, camera, kind)


def _aim(
    rng: Generator, place: Layout, things: list[Part], size: tuple[int, int], azimuth: float, close_ups: bool
) -> tuple[Camera, np.ndarray]:
    field = np.radians(rng.uniform(50, 72) if rng.random() < 0.8 else rng.uniform(72, 100))
    focal = size[0] / 2 / np.tan(field / 2)
    distance = place.distance[0] * (place.distance[1] / place.distance[0]) ** rng.random()
    distance *= min(1, (focal / size[0] / 0.85) ** 0.7)  # people move a wide lens closer
    target = rng.normal(0, 0.08 * distance, 3) * (1, 1, 0) + (0, 0, 0.07)
    roll = rng.normal(0, 0.05) if rng.random() < 0.9 else rng.uniform(-np.pi, np.pi)
    angles = azimuth, np.radians(rng.uniform(*place.elevation)), roll
    if rng.random() < 0.13 and close_ups:  # a wrist camera closing in on the top of the pile, or on the bare surface
        tops = [part.mesh.vertices for part in things] or [np.zeros((1, 3))]
        vertices = max(tops, key=lambda vertices: vertices[:, 2].max())
        target = vertices.mean(0)
        facing = Camera.looking_at(target, 1, angles, focal, (1, 1)).rotation[:, 2]
        distance = ((target - vertices) @ facing).max() + 0.07 * 5 ** rng.random()
    return Camera.looking_at(target, distance, angles, focal, (size[1], size[0])), target


def _glimpse(camera: Camera, parts: list[Part]) -> np.ndarray:
    """A small image of 1 / depth."""
    small = replace(
        camera, intrinsics=camera.intrinsics.scaled(1 / 8, 1 / 8), shape=(camera.shape[0] // 8, camera.shape[1] // 8)
    )
    return rasterise(join([part.mesh for part in parts]), small).nearness


def _can_see(camera: Camera, target: np.ndarray, background: list[Part], things: list[Part]) -> bool:
    """Whether the camera is neither behind a wall nor pressed against something."""
    walls, everything = np.median(_glimpse(camera, background)), _glimpse(camera, background + things)
    return bool(walls * np.linalg.norm(camera.position - target) < 2 and np.quantile(everything, 0.9) < 1 / 0.06)


def photograph(rng: Generator, scene: Scene) -> tuple[Frame, np.ndarray]:
    """The scene as its camera and depth sensor report it, and its labels."""
    camera = scene.camera
    height, width = camera.shape
    if width < _SMOOTH_WIDTH:
        large = replace(camera, intrinsics=camera.intrinsics.scaled(2, 2), shape=(2 * height, 2 * width))
        view = render(scene.parts, scene.lights, scene.ambient, large)
        radiance = cv2.resize(view.radiance, (width, height), interpolation=cv2.INTER_AREA)
        view = View(radiance, *(plane[::2, ::2].copy() for plane in (view.depth, view.labels, view.facing)))
    else:
        view = render(scene.parts, scene.lights, scene.ambient, camera)
    depth = sensor.measure(rng, view, camera.intrinsics.fx, scene.sensor)
    return Frame(sensor.expose(rng, view.radiance), depth, camera.intrinsics), view.labels
