"""Adaptation state on disk: a safetensors file that names its format, its weights and its own checksum."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ftea_ros.errors import InputError
from ftea_ros.network.weights import check_fit, check_format, read_tensors, write_tensors

_KIND, _VERSION = "ftea_ros adaptation state", "1"


class State(NamedTuple):
    values: Tensor  # 4 x channels: every BatchNorm layer's mean, variance, scale and shift, in module order
    camera: Tensor  # 2 x channels: the moving average of the frames' mean and variance
    steps: int


def write(path: Path, state: State, weights: str) -> None:
    metadata = {"format": _KIND, "version": _VERSION, "weights": weights, "steps": str(state.steps)}
    write_tensors(path, {"values": state.values, "camera": state.camera}, {**metadata, "checksum": _checksum(state)})


def read(path: Path, weights: str, like: State) -> State:
    tensors, metadata = read_tensors(path)
    check_format(path, metadata, _KIND, _VERSION)
    if metadata.get("weights") != weights:
        raise InputError(f"{path} belongs to other weights ({metadata.get('weights', '')[:12]}, not {weights[:12]}).")
    check_fit(path, tensors, {"values": like.values, "camera": like.camera}, "this network's state")
    steps = metadata.get("steps", "")
    state = State(tensors["values"].float(), tensors["camera"].float(), int(steps) if steps.isdecimal() else -1)
    if metadata.get("checksum") != _checksum(state):
        raise InputError(f"{path} is damaged: its checksum does not match.")
    return state


def _checksum(state: State) -> str:
    content = b"".join(tensor.cpu().numpy().tobytes() for tensor in (state.values, state.camera))
    return hashlib.sha256(content + str(state.steps).encode()).hexdigest()
