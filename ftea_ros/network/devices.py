"""Where the network runs, and in which number type."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ftea_ros.errors import InputError

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or not (index == "" or index.isdecimal()):
        raise InputError(f"There is no device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"Device {name!r} was asked for, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs."
        )
    return torch.device(name)


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` takes a 16-bit type only where the hardware computes in it; emulated, it is slower than float32."""
    if name == "auto":
        if device.type == "cuda":
            return torch.float16
        return torch.bfloat16 if _cpu_has_bfloat16() else torch.float32
    if name not in _PRECISIONS:
        raise InputError(f"There is no precision {name!r}. Choose auto, {', '.join(_PRECISIONS)}.")
    return _PRECISIONS[name]


@contextmanager
def on_device(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """Make a GPU the current one, and keep it from rounding float32 as it would by default."""
    with ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            if dtype == torch.float32:
                stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        yield


@contextmanager
def apart(stream: torch.cuda.Stream | None) -> Iterator[None]:
    """Work on this stream, beside the frames. It starts after what was asked before it, and is done on leaving."""
    if stream is None:
        yield
        return
    stream.wait_stream(torch.cuda.current_stream(stream.device))
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        stream.synchronize()


def _cpu_has_bfloat16() -> bool:
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", os.environ.get("DNNL_MAX_CPU_ISA", "DEFAULT")).upper()
    allowed = any(level in cap for level in ("DEFAULT", "ALL", "BF16", "AMX", "FP16", "AVX10"))
    return allowed and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
