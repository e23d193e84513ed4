from __future__ import annotations

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from ftea_ros.cli import options, terminal
from ftea_ros.errors import InputError


def synth(
    out: options.Out,
    count: Annotated[int, Option(min=1, max=1_000_000, help="How many scenes.")] = 100,
    seed: Annotated[int, Option(min=0, help="Another seed gives other scenes.")] = 0,
    size: Annotated[tuple[int, int], Option(metavar="WIDTH HEIGHT", help="ucn-lite trains at 320 240.")] = (640, 480),
    layout: Annotated[
        str | None,
        Option(help="table, floor, bin, shelf, drawer; or, never in the mix, conveyor or cart.", show_default="a mix"),
    ] = None,
    objects: Annotated[int | None, Option(min=0, max=60, help="How many to place.", show_default="0 to 30")] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes.", show_default="one a core")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Render labelled RGB-D scenes, with a real sensor's faults, into a frame folder."""
    from ftea_ros.frame import check_size
    from ftea_ros.outputs.folders import FRAME_FILES
    from ftea_ros.synthetic.layouts import LAYOUTS

    check_size(*size)
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    for path in options.earlier_results(out, FRAME_FILES, overwrite):
        path.unlink()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        written = pool.map(partial(_write_scene, out, seed, size, layout, objects), range(count), chunksize=4)
        for _ in terminal.track(written, "Rendering", count):
            pass
    terminal.out.print(f"Wrote {count} scenes to {out}.")


def _write_scene(
    out: Path, seed: int, size: tuple[int, int], layout: str | None, objects: int | None, index: int
) -> None:
    import cv2

    from ftea_ros.outputs.folders import write_frame
    from ftea_ros.synthetic.scenes import generate

    cv2.setNumThreads(1)
    write_frame(out, f"{index:06d}", *generate((seed, index), size, layout, objects))
