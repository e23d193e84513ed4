from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from ftea_ros.cli import terminal
from ftea_ros.errors import InputError

Finding = tuple[bool | None, str]  # None is advice, which does not fail the check
_ENOUGH_BUFFER = 10 * 2**20


def doctor(
    color: Annotated[str | None, Option(help="The colour topic.", show_default="found by itself")] = None,
    depth: Annotated[str | None, Option(help="The depth topic.", show_default="found by itself")] = None,
) -> None:
    """Check the install and the camera's topics, and print the line that starts the node."""
    if (color is None) != (depth is None):
        raise InputError("Give both --color and --depth, or neither.")
    healthy = True
    for well, sentence in chain(_torch(), _transport(), _cameras(color, depth)):
        healthy &= well is not False
        mark, style = {True: ("ok", None), None: ("note", "yellow"), False: ("FAULT", "red")}[well]
        terminal.out.print(f"{mark:6}{sentence}", style=style)
    raise Exit(0 if healthy else 1)


def _torch() -> Iterator[Finding]:
    import torch

    if torch.cuda.is_available():
        yield True, f"torch {torch.__version__} sees {torch.cuda.get_device_name()}."
    elif shutil.which("nvidia-smi") or Path("/etc/nv_tegra_release").exists():
        yield None, f"NVIDIA's driver is here, but torch {torch.__version__} sees no GPU. Install a torch built for it."
    else:
        yield True, f"torch {torch.__version__} sees no GPU, so the CPU will do the work."


def _transport() -> Iterator[Finding]:
    from ftea_ros.ros.profiles import dds_environment, installed

    limit = Path("/proc/sys/net/core/rmem_max")
    if limit.exists() and (size := int(limit.read_text())) < _ENOUGH_BUFFER:
        yield (
            None,
            (
                f"Socket buffers are capped at {size // 1024} KiB, which stalls images over a network or Cyclone DDS: "
                "sudo sysctl -w net.core.rmem_max=16777216"
            ),
        )
    if "cyclone" in os.environ.get("RMW_IMPLEMENTATION", ""):
        if "CYCLONEDDS_URI" not in os.environ:
            yield None, f"For large images: export CYCLONEDDS_URI=file://{installed('cyclonedds.xml')}"
    else:
        for name, value in dds_environment().items():
            yield None, f"For the least delay, start the camera's driver after: export {name}={value}"


def _cameras(colour: str | None, depth: str | None) -> Iterator[Finding]:
    from ftea_ros.ros import doctor
    from ftea_ros.ros.process import running_ros

    with running_ros([]):
        import ftea_ros.msg  # noqa: F401  # if they were not built, the usual message says so

        transports = doctor.image_topics()
        found = [doctor.named(colour, depth)] if colour and depth else doctor.candidates(list(transports))
        if not found:
            domain = os.environ.get("ROS_DOMAIN_ID", "0")
            yield (
                False,
                (
                    f"No camera with colour and depth is on ROS_DOMAIN_ID {domain}. Start its driver, "
                    f"or give --color and --depth. Image topics: {', '.join(transports) or 'none'}."
                ),
            )
        for candidate in found:
            yield True, f"Colour is {candidate.colour}, and depth {candidate.depth}."
            yield from doctor.examine(candidate, transports)
