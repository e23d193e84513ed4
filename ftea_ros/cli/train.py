from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ftea_ros.cli import options, terminal
from ftea_ros.errors import InputError
from ftea_ros.training.plan import Plan


def train(
    sources: Annotated[list[Path], Argument(help="Labelled frame folders, such as those of ftea synth.")],
    out: Annotated[Path, Option(help="The run's folder. If it holds a checkpoint, the run carries on from there.")],
    validation: Annotated[
        Path | None, Option(help="A labelled folder to score at each save. It chooses best.safetensors.")
    ] = None,
    network: Annotated[str, Option(help="ucn-lite or ucn-resnet34.")] = Plan.network,
    weights: Annotated[Path | None, Option(help="Weights to fine-tune. They decide the network.")] = None,
    steps: Annotated[int, Option(min=1)] = Plan.steps,
    batch: Annotated[int, Option(min=1, help="Frames a step, over all processes.")] = Plan.batch,
    learning_rate: Annotated[float, Option(min=0, max=1)] = Plan.learning_rate,
    seed: Annotated[int, Option(min=0)] = Plan.seed,
    device: options.Device = Plan.device,
    workers: Annotated[int, Option(min=0, help="Processes that load frames. A GPU needs several.")] = Plan.workers,
    save_every: Annotated[int, Option(min=1, help="Steps between checkpoints.")] = Plan.save_every,
    zoom_in: Annotated[bool, Option("--zoom-in", help="Train the second stage, for --refine-weights.")] = False,
    camera: options.Camera = None,
) -> None:
    """Train a network, and write weights.safetensors, curves.png and samples.jpg. It also runs under torchrun."""
    from ftea_ros.frame import Intrinsics
    from ftea_ros.sources.folders import list_frames

    intrinsics = Intrinsics(*camera) if camera else None
    frames = [frame for source in sources for frame in list_frames(source, intrinsics)]
    held_out = list_frames(validation, intrinsics) if validation else []
    if incomplete := [frame for frame in frames + held_out if not (frame.annotation and frame.depth)]:
        raise InputError(f"{len(incomplete)} frames lack labels or depth, such as {incomplete[0].colour}.")
    from ftea_ros.training import loop

    plan = Plan(network, weights, steps, batch, learning_rate, seed, device, workers, save_every, zoom_in)
    follower = int(os.environ.get("RANK", 0)) > 0
    with terminal.progress_bar(hidden=follower) as bar:
        task = bar.add_task("Training", total=steps)
        for done in loop.train(frames, held_out, out, plan):
            bar.update(task, completed=done)
    if not follower:
        terminal.out.print(f"The weights are in {out / 'weights.safetensors'}.")
