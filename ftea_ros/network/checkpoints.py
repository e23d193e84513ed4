"""The tensors in a file that `torch.save` wrote. Nothing that the file names is imported or run."""

from __future__ import annotations

import math
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ftea_ros.errors import InputError

_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """A state dict, at the top of the file or under the key "model"."""
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"PK")
            content = _unwrapped(torch.load(file, "cpu", weights_only=True)) if zipped else _read_unzipped(file)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} is damaged, or is not a checkpoint of plain tensors. Anything else could run code."
        ) from error
    except Exception as error:  # a cut or foreign file fails anywhere in the unpickler, with any type
        raise InputError(f"{path} is damaged, or is not a weights file: {error}") from error
    if not _holds_only(content, Tensor):
        raise InputError(f"{path} is not a state dict, nor has it one under the key 'model'.")
    return content


def _unwrapped(content: Any) -> Any:
    return content.get("model", content) if isinstance(content, dict) else content


def _holds_only(content: Any, kind: type) -> bool:
    return isinstance(content, dict) and all(isinstance(k, str) and isinstance(v, kind) for k, v in content.items())


class _View(NamedTuple):
    storage: str
    offset: int  # in elements, as the strides are
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, values: np.ndarray) -> Tensor:
        if math.prod(self.shape) > len(values):
            raise ValueError("a tensor is larger than its data")
        offset, *strides = (int(count) * values.itemsize for count in (self.offset, *self.strides))
        # Unlike as_strided, this refuses a view that leaves its buffer.
        return torch.from_numpy(np.ndarray(self.shape, values.dtype, values, offset, strides).copy())


class _Records(pickle.Unpickler):
    """Can make only plain values, dicts and `_View`s. It notes each storage's number type in `types`."""

    def __init__(self, file: BinaryIO, types: dict[str, str]) -> None:
        super().__init__(file, encoding="utf-8")
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments[:4])
        if module == "torch" and name in _STORAGES:
            return name
        raise pickle.UnpicklingError(f"it names {module}.{name}")

    def persistent_load(self, identity: Any) -> str:
        _, kind, key, _device, _count, part_of = identity
        if part_of is not None:
            raise ValueError("it is from before torch 0.4")
        self._types[key] = _STORAGES[kind]
        return key


def _read_unzipped(file: BinaryIO) -> Any:
    """The format before torch 1.6, which NVIDIA's checkpoints have. torch 2.16 reads it only by running its code.

    Five pickles come first, and then each storage: its length, and its values.
    """
    types: dict[str, str] = {}
    magic, _version, _system, content, keys = (_Records(file, types).load() for _ in range(5))
    if magic != _MAGIC:
        raise ValueError("torch did not write it")
    data, start, storages = file.read(), 0, {}
    for key in keys:
        storages[key] = np.frombuffer(data, types[key], int.from_bytes(data[start : start + 8], "little"), start + 8)
        start += 8 + storages[key].nbytes
    views = _unwrapped(content)
    return (
        {name: view.of(storages[view.storage]) for name, view in views.items()} if _holds_only(views, _View) else None
    )
