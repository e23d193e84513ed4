from __future__ import annotations

import contextlib
import tempfile
import time
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

from ftea_ros.cli import options, terminal
from ftea_ros.errors import InputError
from ftea_ros.ros.children import parameter_arguments, private_arguments, running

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
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
) -> None:
    """Run a player and the node as two ROS 2 processes, show how they do, and save a picture."""
    ros_arguments = private_arguments("demo")
    from ftea_ros.ros.process import listen, running_ros  # isort: skip  # first, so that a missing ROS is named first
    from ftea_ros.outputs.folders import write_image
    from ftea_ros.ros.monitor import Monitor

    if picture.suffix.casefold() != ".png":
        raise InputError(f"--picture must end in .png, but is {picture}.")
    model = {"weights": weights, "device": device, "adapt": adapt, "refine": refine, "refine_weights": refine_weights}
    reading = [f"--{name}={topic}" for name, topic in (("color", colour), ("depth", depth)) if topic]
    reading += ["--intrinsics", *map(str, camera)] if camera else []
    with running_ros(ros_arguments), contextlib.ExitStack() as stack:
        node = stack.enter_context(running("node", *ros_arguments, *parameter_arguments(model)))
        folder = source or _generate(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        player = stack.enter_context(
            running("play", "--loop", f"--rate={rate}", *reading, str(folder.absolute()), *ros_arguments)
        )
        monitor, start = Monitor(), time.monotonic()
        with terminal.errors.status("") as status:
            while monitor.picture is None or not monitor.arrivals or time.monotonic() < monitor.arrivals[0] + seconds:
                listen(monitor)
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
