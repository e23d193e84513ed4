"""Learning in the gaps between frames.

A free core is not enough. Both threads take Python's lock at every tensor operation, which slows a frame by a fifth.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import nn


class Gaps:
    def __init__(self) -> None:
        self._open = threading.Event()
        self._open.set()

    @contextmanager
    def frame(self) -> Iterator[None]:
        self._open.clear()
        try:
            yield
        finally:
            self._open.set()

    @contextmanager
    def only(self, network: nn.Module, patience: float) -> Iterator[None]:
        """Each of the network's convolutions waits for a gap. None may come, so only for `patience` seconds."""
        deadline = time.monotonic() + patience

        def wait(*_: object) -> None:
            self._open.wait(deadline - time.monotonic())

        with ExitStack() as hooks:
            for module in network.modules():
                if isinstance(module, nn.Conv2d):
                    hooks.enter_context(module.register_forward_pre_hook(wait))
            yield
