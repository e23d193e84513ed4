from __future__ import annotations

import contextlib
from typing import Annotated

from typer import Context, Option

from ftea_ros.cli import options, terminal


def play(
    context: Context,
    source: options.Source,
    rate: options.Rate = 10.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[bool, Option(help="Hold the first frame until something subscribes.")] = True,
    camera: options.Camera = None,
) -> None:
    """Publish a folder's frames as a camera. ROS arguments may follow --ros-args."""
    frames = options.stored_frames(source, camera)
    from ftea_ros.ros.player import Player
    from ftea_ros.ros.process import running_ros

    failures: list[str] = []
    with contextlib.suppress(KeyboardInterrupt), running_ros(context.obj), terminal.progress_bar() as bar:
        player, task = Player(rate), bar.add_task("Waiting for a subscriber", total=len(frames))
        if wait:
            player.wait_for_subscriber()
        while True:
            failures.clear()
            bar.reset(task, description="Playing")
            for _, frame, _ in options.readable(frames, failures):
                player.play(frame)
                bar.advance(task)
            if not loop or len(failures) == len(frames):
                break
        player.flush()
    options.fail_if_any(failures)
