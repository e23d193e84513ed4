from __future__ import annotations

import contextlib
from collections.abc import Iterator
from itertools import chain, cycle
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ftea_ros.cli import options, terminal
from ftea_ros.sources.reading import Reading

if TYPE_CHECKING:
    from ftea_ros.sources.samples import Sample, Source

_KEPT_BYTES = 256 * 2**20


def play(
    context: Context,
    source: options.Source,
    rate: Annotated[
        float | None, Option(min=0.01, max=1000, help="Frames a second.", show_default="10; with --clock, as recorded")
    ] = None,
    clock: Annotated[bool, Option("--clock", help="Keep the recorded stamps, and publish them as /clock.")] = False,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[bool, Option(help="Hold the first frame until something subscribes.")] = True,
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
) -> None:
    """Publish the source's frames as a camera. ROS arguments may follow --ros-args."""
    from ftea_ros.sources.samples import Source

    samples = Source(source, Reading(camera, colour, depth), terminal.complain)
    from ftea_ros.ros.player import Player
    from ftea_ros.ros.process import running_ros

    with contextlib.suppress(KeyboardInterrupt), running_ros(context.obj), terminal.progress_bar() as bar:
        player = Player(rate or (None if clock else 10.0), clock)
        task = bar.add_task("Waiting for a subscriber", total=len(samples))
        if wait:
            player.wait_for_subscriber()
        for sample in _rounds(samples, loop):
            player.play(sample)
            bar.update(task, description="Playing", completed=bar.tasks[0].completed % len(samples) + 1)
        player.flush()
    options.conclude(samples.losses, samples.unreadable)


def _rounds(source: Source, loop: bool) -> Iterator[Sample]:
    while True:
        samples = iter(source)
        if (first := next(samples, None)) is None:
            return
        # A short loop is decoded once, which leaves the processor to the node.
        short = len(source) * (first.frame.rgb.nbytes + first.frame.depth.nbytes) < _KEPT_BYTES
        yield from cycle(chain([first], samples)) if loop and short else chain([first], samples)
        if not loop:
            return
