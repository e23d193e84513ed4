"""How much of the processor to take. The robot has other work."""

from __future__ import annotations

import ctypes
import os
import platform
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # of mallopt


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usual_threads() -> int:
    """Half the cores, up to 4, beyond which a frame gets no faster."""
    return min(4, max(1, usable_cores() // 2))


def yield_to_others() -> None:
    """Lower this thread's priority, but not far: while it waits for a core it may hold Python's lock."""
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        os.nice(6)


def keep_freed_memory() -> None:
    """Each frame frees and takes the same megabytes, and getting them back from the kernel costs a tenth of it."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
