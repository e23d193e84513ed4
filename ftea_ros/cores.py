"""How much of the processor to take. The robot has other work."""

from __future__ import annotations

import os


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usual_threads() -> int:
    """Half the cores, up to 4, beyond which a frame gets no faster."""
    return min(4, max(1, usable_cores() // 2))
