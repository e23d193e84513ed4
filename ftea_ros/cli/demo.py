from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from ftea_ros.cli import options, terminal
from ftea_ros.errors import InputError
from ftea_ros.ros.profiles import stay_local

_START_LIMIT = 120  # seconds; a Jetson takes a while to load torch
_SCENES = 12


def demo(
    source: Annotated[Path | None, Argument(help=options.SOURCE_HELP, show_default="generated scenes")] = None,
    seconds: Annotated[float, Option(min=0.5, help="How long to run, from the first masks.")] = 8.0,
    picture: Annotated[Path, Option(help="Where to save the last overlay, as a PNG.")] = Path("ftea-demo.png"),
    rate: options.Rate = 30.0,
    weights: options.Weights = None,
    device: options.Device = "auto",
    adapt: options.Adapt = "continual",
    refine: options.Refine = False,
    refine_weights: options.RefineWeights = None,
) -> None:
    """Run a player and the node as two ROS 2 processes, show how they do, and save a picture."""
    # On this machine only and under its own namespace, so that it never meets a real robot's topics.
    stay_local()
    ros_arguments = ["--ros-args", "-r", f"__ns:=/ftea_demo_{os.getpid()}"]
    from ftea_ros.ros.process import running_ros  # isort: skip  # first, so that a missing ROS is named first
    from ftea_ros.outputs.folders import write_image
    from ftea_ros.ros.monitor import Monitor

    if picture.suffix.casefold() != ".png":
        raise InputError(f"--picture must end in .png, but is {picture}.")
    model = {
        "weights": str(weights or ""),
        "device": device,
        "adapt": adapt,
        "refine": refine,
        "refine_weights": str(refine_weights or ""),
    }
    parameters = [
        word for name, value in model.items() for word in ("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}")
    ]
    with running_ros(ros_arguments), contextlib.ExitStack() as stack:
        node = stack.enter_context(_running("node", *ros_arguments, *parameters))
        folder = source or _generate(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        player = stack.enter_context(
            _running("play", "--loop", f"--rate={rate}", str(folder.absolute()), *ros_arguments)
        )
        monitor, start = Monitor(), time.monotonic()
        with terminal.errors.status("") as status:
            while monitor.picture is None or not monitor.arrivals or time.monotonic() < monitor.arrivals[0] + seconds:
                monitor.listen()
                status.update(Text(monitor.summary()))
                if node.poll() is not None or player.poll() is not None:
                    raise InputError("The demo stopped early; the reason is above.")
                if monitor.picture is None and time.monotonic() > start + _START_LIMIT:
                    raise InputError(f"No masks came within {_START_LIMIT} s.")
    write_image(picture, monitor.picture)
    terminal.out.print(f"{monitor.summary()}\nSaved {picture}.")


def _generate(folder: Path) -> Path:
    from ftea_ros.outputs.folders import write_frame
    from ftea_ros.synthetic.scenes import generate

    for index in terminal.track(range(_SCENES), "Rendering scenes"):
        write_frame(folder, str(index), *generate((7, index), layout="table", objects=8))
    return folder


@contextlib.contextmanager
def _running(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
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
