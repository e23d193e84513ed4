"""Adaptation state on disk: a safetensors file that names its format, its weights and its own checksum."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ftea_ros.adaptation.migration import carried_over, earlier_source
from ftea_ros.errors import InputError
from ftea_ros.network.weights import check_fit, check_format, read_tensors, write_tensors

_KIND, _VERSIONS = "ftea_ros adaptation state", ("1", "2")  # version 1 has no extras


class State(NamedTuple):
    values: Tensor  # 4 x channels: every BatchNorm layer's mean, variance, scale and shift, in module order
    camera: Tensor  # 2 x channels: the moving average of the frames' mean and variance
    steps: int
    # "beta", the camera's share in each channel; and, for recipes that have them, as one vector each, all the
    # "weights" that learn, and a teacher's "student"
    extras: dict[str, Tensor]


def write(path: Path, state: State, weights: str) -> None:
    metadata = {"format": _KIND, "version": _VERSIONS[-1], "weights": weights, "steps": str(state.steps)}
    write_tensors(path, _tensors(state), {**metadata, "checksum": _checksum(state)})


def read(path: Path, weights: str, source: Tensor) -> State:
    """The state of the network with this hash and these BatchNorm values."""
    tensors, metadata = read_tensors(path)
    check_format(path, metadata, _KIND, _VERSIONS)
    earlier = earlier_source(metadata.get("weights", ""), weights)
    if metadata.get("weights") != weights and earlier is None:
        raise InputError(f"{path} belongs to other weights ({metadata.get('weights', '')[:12]}, not {weights[:12]}).")
    optional = {"beta": source[0]} | {
        name: tensors[name].flatten() for name in ("weights", "student") if name in tensors
    }
    expected = {"values": source, "camera": source[:2]} | {k: v for k, v in optional.items() if k in tensors}
    check_fit(path, tensors, expected, "this network's state")
    steps, extras = metadata.get("steps", ""), {name: tensor.float() for name, tensor in tensors.items()}
    state = State(extras.pop("values"), extras.pop("camera"), int(steps) if steps.isdecimal() else -1, extras)
    if metadata.get("checksum") != _checksum(state):
        raise InputError(f"{path} is damaged: its checksum does not match.")
    if earlier is None:
        return state
    values, camera = (carried_over(each, earlier, source.cpu()) for each in (state.values, state.camera))
    return state._replace(values=values, camera=camera)


def _tensors(state: State) -> dict[str, Tensor]:
    return {"values": state.values, "camera": state.camera, **dict(sorted(state.extras.items()))}


def _checksum(state: State) -> str:
    content = b"".join(tensor.cpu().numpy().tobytes() for tensor in _tensors(state).values())
    return hashlib.sha256(content + str(state.steps).encode()).hexdigest()
