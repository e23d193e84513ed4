"""Shortcuts that depend on a frame's content: fewer cells, fewer rounds.

They save a CPU most of its work. On a GPU each would wait for the host, and no CUDA graph could hold it. So the code
that asks for them gives the same result without them, and within `fixed_shapes` none is taken.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_FIXED = ContextVar("fixed shapes", default=False)


@contextmanager
def fixed_shapes() -> Iterator[None]:
    token = _FIXED.set(True)
    try:
        yield
    finally:
        _FIXED.reset(token)


def among(mask: Tensor, most: int | None = None) -> Tensor:
    """Indices into a 1-D mask, those of its true entries first and in order. It has no more than `most` of them."""
    if not _FIXED.get():
        return mask.nonzero()[:, 0]
    return mask.to(torch.uint8).argsort(descending=True, stable=True)[:most]


def at_least(count: Tensor, most: int) -> int:
    """A number from `count` to `most`."""
    return most if _FIXED.get() else int(count)


def surely(condition: Tensor) -> bool:
    """True only if the condition is."""
    return not _FIXED.get() and bool(condition)
