"""Starting the node or the player as a process of our own. This imports no ROS."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping

from ftea_ros.ros.profiles import stay_local


def private_arguments(purpose: str) -> list[str]:
    """ROS arguments that keep us on this machine and in a namespace of our own, away from a real robot's topics."""
    stay_local()
    return ["--ros-args", "-r", f"__ns:=/ftea_{purpose}_{os.getpid()}"]


def parameter_arguments(parameters: Mapping[str, object]) -> list[str]:
    """Those that are None keep their defaults."""
    given = {name: json.dumps(value, ensure_ascii=False, default=str) for name, value in parameters.items()}
    return [word for name, value in given.items() if value != "null" for word in ("-p", f"{name}:={value}")]


@contextlib.contextmanager
def running(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """An `ftea` command, for the life of the block."""
    # Told that it has no terminal, the child draws no progress bar over ours.
    environment = {**os.environ, "TTY_COMPATIBLE": "0"}
    with subprocess.Popen([sys.executable, "-m", "ftea_ros", *arguments], env=environment) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
