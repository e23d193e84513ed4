"""The node's parameters, declared once. `config/ftea.yaml` and the docs are tested against them."""

from __future__ import annotations

import array
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from ftea_ros.adaptation.recipes import RECIPES, recipe
from ftea_ros.errors import InputError
from ftea_ros.grouping.workspace import Workspace
from ftea_ros.sources.pairing import MAX_GAP


def _setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    return field(
        default=default, metadata={"description": description, "limits": limits, "choices": choices, "live": live}
    )


@dataclass(frozen=True)
class Settings:
    weights: str = _setting("", "A weights file. Empty means the bundled ucn-lite.")
    device: str = _setting("auto", "auto (the GPU if there is one), cpu, cuda or cuda:N.")
    precision: str = _setting("auto", "auto, float32, bfloat16 or float16.")
    adapt: str = _setting("continual", f"The adaptation recipe: {', '.join(RECIPES)}. Settings may follow: ftea,k=1")
    adapt_budget: float = _setting(
        0.15, "The share of the time that one core may spend learning.", (0.01, 1), live=True
    )
    adapt_paused: bool = _setting(False, "Learn nothing for now. What was learned stays.", live=True)
    refine: bool = _setting(False, "Zoom in on each mask with a second network. Several times slower.")
    refine_weights: str = _setting("", "The second network's weights. Empty means the bundled ones.")
    min_valid_depth: float = _setting(
        0.0, "Drop masks with less depth than this share. UCN uses 0.8.", (0, 1), live=True
    )
    target_frame: str = _setting("", "The frame for 3D results, through tf2. Empty means the camera's own.")
    workspace: tuple[float, ...] = _setting(
        (0.0,) * 6,
        "Keep objects in this box of that frame: least x, y, z, greatest x, y, z. Zeros mean all.",
        live=True,
    )
    min_depth: float = _setting(0.0, "Leave out objects nearer than this, in metres.", (0, 100), live=True)
    max_depth: float = _setting(100.0, "Leave out objects farther than this, in metres.", (0, 100), live=True)
    ignore_file: str = _setting("", "A picture that is not black where the robot's own body shows.")
    use_ignore_topic: bool = _setting(False, "Take that mask from the topic ignore_mask, frame by frame.")
    on_demand: bool = _setting(False, "Segment only when ~/segment is called.", live=True)
    max_rate: float = _setting(0.0, "The most frames a second. 0 means as many as come.", (0, 1000), live=True)
    state_file: str = _setting("", "Where ~/save_adaptation writes. If it exists, the node starts from it.", live=True)
    threads: int = _setting(0, "CPU threads for a frame. 0 means half the cores, up to 4.", (0, 256))
    color_transport: str = _setting("raw", "raw or compressed.", choices=("raw", "compressed"))
    depth_transport: str = _setting(
        "raw", "raw, compressedDepth or compressed.", choices=("raw", "compressedDepth", "compressed")
    )
    use_points: bool = _setting(False, "Read an organised PointCloud2 from the topic points, in place of images.")
    ucn_topics: bool = _setting(False, "Also publish the UCN node's seg_label, seg_label_refined and seg_image.")
    max_pair_gap: float = _setting(MAX_GAP, "The most that colour and depth stamps may differ, in seconds.", (0, 10))
    autostart: bool = _setting(True, "Configure and activate at start. Turn it off under a lifecycle manager.")

    def space(self) -> Workspace:
        return Workspace(self.workspace if any(self.workspace) else None, (self.min_depth, self.max_depth))  # type: ignore[arg-type]


_FIELDS = {setting.name: setting for setting in fields(Settings)}


def declare(node: Node) -> None:
    for name, setting in _FIELDS.items():
        limits = setting.metadata["limits"]
        descriptor = ParameterDescriptor(
            description=setting.metadata["description"],
            additional_constraints=f"From {limits[0]} to {limits[1]}." if limits else "",
            dynamic_typing=True,  # YAML reads 1 as an integer and off as false; `_checked` takes both
        )
        default = list(setting.default) if isinstance(setting.default, tuple) else setting.default
        node.declare_parameter(name, default, descriptor)


def read(node: Node, changes: Iterable[Parameter] = ()) -> Settings:
    values = {name: node.get_parameter(name).value for name in _FIELDS} | {each.name: each.value for each in changes}
    return Settings(**{name: _checked(name, values[name]) for name in _FIELDS})


def review(changes: list[Parameter], configured: bool) -> None:
    """Refuse a bad value, or one that would be accepted and then have no effect."""
    for parameter in changes:
        if parameter.name in _FIELDS:
            _checked(parameter.name, parameter.value)
            if configured and not _FIELDS[parameter.name].metadata["live"]:
                raise InputError(f"{parameter.name} is read on configure. Deactivate and clean up the node first.")


def _checked(name: str, value: Any) -> Any:
    kind, limits = type(_FIELDS[name].default), _FIELDS[name].metadata["limits"]
    if name == "adapt":
        recipe(value := "off" if value is False else value)
    if kind is tuple and isinstance(value, list | array.array) and len(value) == 6:
        value = tuple(value)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        wanted = "six numbers" if kind is tuple else f"of type {kind.__name__}"
        raise InputError(f"The parameter {name} must be {wanted}, but is {value!r}.")
    if limits and not limits[0] <= value <= limits[1]:
        raise InputError(f"The parameter {name} must be from {limits[0]} to {limits[1]}, but is {value}.")
    if (choices := _FIELDS[name].metadata["choices"]) and value not in choices:
        raise InputError(f"The parameter {name} must be one of {', '.join(choices)}, but is {value!r}.")
    return value
