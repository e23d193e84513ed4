"""What several commands share: options, Ctrl-C, and care for earlier results."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ftea_ros.adaptation.recipes import RECIPES
from ftea_ros.cli.terminal import complain, errors
from ftea_ros.errors import InputError

SOURCE_HELP = "A bag (rosbag2 or ROS 1), or a frame folder in the layout of OSD, OCID or TOD."
Source = Annotated[Path, Argument(help=SOURCE_HELP)]
Out = Annotated[Path, Option(help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the folder.")]
Weights = Annotated[Path | None, Option(help="A weights file.", show_default="the bundled ucn-lite")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto, float32, bfloat16 or float16.")]
Adapt = Annotated[str, Option(help=f"The adaptation recipe: {', '.join(RECIPES)}. Settings may follow: ftea,k=1")]
Refine = Annotated[bool, Option("--refine", help="Zoom in on each mask with a second network. Slower.")]
RefineWeights = Annotated[Path | None, Option(help="The second network's weights.", show_default="the bundled ones")]
Rate = Annotated[float, Option(min=0.01, max=1000, help="Frames a second.")]
Camera = Annotated[
    tuple[float, float, float, float] | None,
    Option("--intrinsics", metavar="FX FY CX CY", help="In pixels, in place of camera.json or camera_info."),
]
ColourTopic = Annotated[str | None, Option("--color", help="A bag's colour topic, if it has several.")]
DepthTopic = Annotated[str | None, Option("--depth", help="A bag's depth topic, if it has several.")]
TargetFrame = Annotated[str | None, Option(help="Give 3D results in this frame, by a bag's /tf and /tf_static.")]
Box = Annotated[
    tuple[float, float, float, float, float, float] | None,
    Option(
        metavar="X Y Z X Y Z", help="Keep only objects in this box: its least corner, then its greatest, in metres."
    ),
]
DepthRange = Annotated[
    tuple[float, float] | None, Option(metavar="NEAR FAR", help="Keep only objects this many metres from the camera.")
]
Ignore = Annotated[str | None, Option(help="A picture, or a bag's topic, that is not black on the robot's own body.")]
Threads = Annotated[int | None, Option(min=1, max=256, help="CPU threads for a frame.", show_default=False)]


@contextlib.contextmanager
def interruption() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the frame in hand and the files are finished. A second is final."""
    stop = threading.Event()

    def ask(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def conclude(losses: list[str], unreadable: list[str], interrupted: bool = False) -> None:
    """Say what was left out, and end with an error if the user could have had more."""
    for loss in losses:
        errors.print(loss)
    if unreadable:
        complain(f"Frames that could not be read: {len(unreadable)}.")
    if interrupted or unreadable:
        raise Exit(130 if interrupted else 1)


def earlier_results(out: Path, patterns: Iterable[str], overwrite: bool) -> list[Path]:
    """The files that a run would replace. They are refused unless the user asked for that."""
    earlier = [path for pattern in patterns for path in out.glob(pattern)]
    if earlier and not overwrite:
        raise InputError(
            f"{out} already holds {earlier[0].relative_to(out)}. Choose another --out, or give --overwrite."
        )
    out.mkdir(parents=True, exist_ok=True)
    return earlier
