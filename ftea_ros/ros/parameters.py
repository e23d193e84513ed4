"""The settings as ROS parameters: declaring, reading and checking them."""

from __future__ import annotations

import array
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from ftea_ros.adaptation.recipes import recipe
from ftea_ros.errors import InputError
from ftea_ros.ros.settings import Settings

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
