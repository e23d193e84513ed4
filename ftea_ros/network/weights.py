"""Weights files: ours (safetensors, with a format version) and NVIDIA's. Loading is strict, and never runs code."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ftea_ros.errors import InputError
from ftea_ros.files import write_atomically
from ftea_ros.network.base import Clustering, Network
from ftea_ros.network.checkpoints import read_checkpoint
from ftea_ros.network.lite import UcnLite
from ftea_ros.network.resnet import UcnResnet34

BUNDLED = Path(__file__).with_name("ucn-lite.safetensors")
BUNDLED_ZOOM = BUNDLED.with_name("ucn-lite-zoom.safetensors")
NETWORKS: dict[str, type[Network]] = {UcnLite.name: UcnLite, UcnResnet34.name: UcnResnet34}
_KIND, _VERSION = "ftea_ros weights", "1"


def load_network(path: Path | str | None = None) -> Network:
    """The network that a file describes, in float32 on the CPU, ready to predict. None gives the bundled one."""
    path = BUNDLED if path is None else Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no weights file at {path}.")
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    tensors, metadata = read_tensors(path) if is_safetensors else (read_checkpoint(path), {})
    if "format" in metadata and metadata["format"].startswith("ftea_ros"):
        check_format(path, metadata, _KIND, (_VERSION,))
        try:
            network = NETWORKS[metadata["network"]]()
            network.clustering = Clustering(**json.loads(metadata["clustering"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} does not describe a known network: {error!r}.") from error
    else:
        tensors = {key.removeprefix("module."): tensor for key, tensor in tensors.items()}
        _refuse_other_variants(path, tensors)
        network = UcnResnet34()
    check_fit(path, tensors, network.state_dict(), network.name)
    network.load_state_dict(tensors)
    return network.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def save_network(network: Network, path: Path, notes: Mapping[str, str] | None = None) -> None:
    """Kernels are stored in float16, which halves the file and changes no score."""
    tensors = {key: value.half() if value.ndim == 4 else value for key, value in network.state_dict().items()}
    metadata = {"network": network.name, "clustering": json.dumps(asdict(network.clustering)), **(notes or {})}
    write_tensors(path, tensors, {"format": _KIND, "version": _VERSION, **metadata})


def fingerprint(network: Network) -> str:
    """A hash of the network's values, whatever file they came from."""
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    plain = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {key: file.get_tensor(key) for key in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is missing, damaged or not a safetensors file: {error}") from error


def check_format(path: Path, metadata: Mapping[str, str], kind: str, versions: tuple[str, ...]) -> None:
    if metadata.get("format") != kind:
        raise InputError(f"{path} holds {metadata.get('format', 'something else')}, not {kind}.")
    if metadata.get("version") not in versions:
        raise InputError(
            f"{path} has format version {metadata.get('version')}; this ftea_ros reads {versions[-1]}. Upgrade it."
        )


def check_fit(path: Path, found: Mapping[str, Tensor], expected: Mapping[str, Tensor], name: str) -> None:
    shared = [key for key in expected if key in found]
    faults = {
        "missing": [key for key in expected if key not in found],
        "unexpected": [key for key in found if key not in expected],
        "of the wrong shape": [
            f"{key} is {tuple(found[key].shape)}, not {tuple(expected[key].shape)}"
            for key in shared
            if found[key].shape != expected[key].shape
        ],
        "not finite": [key for key in shared if not found[key].isfinite().all()],
        "a negative variance": [key for key in shared if key.endswith("running_var") and (found[key] < 0).any()],
    }
    if reasons := [f"{len(keys)} {fault} ({', '.join(keys[:2])})" for fault, keys in faults.items() if keys]:
        raise InputError(f"{path} does not fit {name}. Tensors: {'; '.join(reasons)}.")


def _refuse_other_variants(path: Path, tensors: Mapping[str, Tensor]) -> None:
    first = tensors.get("fcn.resnet34_8s.conv1.weight")
    if first is not None and not any(key.startswith("fcn_depth.") for key in tensors):
        variant = "early-fusion" if first.shape[1:2] == (6,) else "colour-only or depth-only"
    elif first is not None and "rgbd_cat" in path.name.casefold():  # its tensors are the same; only the name tells
        variant = "concatenating"
    else:
        return
    raise InputError(
        f"{path} is UCN's {variant} variant. Only the one that adds its two streams (rgbd_add) works here."
    )
