from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from itertools import chain, cycle
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ftea_ros.cli import options, terminal

if TYPE_CHECKING:
    from ftea_ros.frame import Frame

_KEPT_BYTES = 256 * 2**20


def play(
    context: Context,
    source: options.Source,
    rate: options.Rate = 10.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[bool, Option(help="Hold the first frame until something subscribes.")] = True,
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
) -> None:
    """Publish the source's frames as a camera. ROS arguments may follow --ros-args."""
    frames = options.open_source(source, camera, colour, depth)
    from ftea_ros.ros.player import Player
    from ftea_ros.ros.process import running_ros

    failures: list[str] = []
    with contextlib.suppress(KeyboardInterrupt), running_ros(context.obj), terminal.progress_bar() as bar:
        player, task = Player(rate), bar.add_task("Waiting for a subscriber", total=len(frames))
        if wait:
            player.wait_for_subscriber()
        for frame in _rounds(
            lambda: (each for _, each, _ in options.readable(frames, failures, None)), len(frames), loop
        ):
            player.play(frame)
            bar.update(task, description="Playing", completed=bar.tasks[0].completed % len(frames) + 1)
        player.flush()
    options.fail_if_any(failures)


def _rounds(read: Callable[[], Iterator[Frame]], count: int, loop: bool) -> Iterator[Frame]:
    while True:
        frames = read()
        if (first := next(frames, None)) is None:
            return
        # A short loop is decoded once, which leaves the processor to the node.
        short = count * (first.rgb.nbytes + first.depth.nbytes) < _KEPT_BYTES
        yield from cycle(chain([first], frames)) if loop and short else chain([first], frames)
        if not loop:
            return
