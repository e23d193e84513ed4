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
    count: Annotated[
        int | None, Option(min=1, max=1_000_000, help="How many scenes or frames.", show_default="100; a sequence, 401")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Another seed gives other scenes.")] = 0,
    size: Annotated[tuple[int, int], Option(metavar="WIDTH HEIGHT", help="ucn-lite trains at 320 240.")] = (640, 480),
    layout: Annotated[
        str | None,
        Option(help="table, floor, bin, shelf, drawer; or, never in the mix, conveyor or cart.", show_default="a mix"),
    ] = None,
    objects: Annotated[int | None, Option(min=0, max=60, help="How many to place.", show_default="0 to 30")] = None,
    drift: Annotated[
        list[str] | None,
        Option(help="Write a bag, OUT/SHIFT, of one scene that drifts into this shift and back, such as darkness."),
    ] = None,
    abrupt: Annotated[bool, Option("--abrupt", help="The shift comes and goes at once.")] = False,
    workers: Annotated[int | None, Option(min=1, help="Processes.", show_default="one a core")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Render labelled RGB-D scenes, with a real sensor's faults, into a frame folder, or as drifting bags."""
    from ftea_ros.frame import check_size
    from ftea_ros.outputs.folders import FRAME_FILES
    from ftea_ros.synthetic.layouts import LAYOUTS

    check_size(*size)
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    if drift:
        _write_bags(out, drift, count or 401, seed, size, layout, objects, abrupt, overwrite)
        return
    count = count or 100
    for path in options.earlier_results(out, FRAME_FILES, overwrite):
        path.unlink()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        written = pool.map(partial(_write_scene, out, seed, size, layout, objects), range(count), chunksize=4)
        for _ in terminal.track(written, "Rendering", count):
            pass
    terminal.out.print(f"Wrote {count} scenes to {out}.")


def _write_bags(
    out: Path, shifts: list[str], count: int, seed: int, size: tuple[int, int],
    layout: str | None, objects: int | None, abrupt: bool, overwrite: bool,
) -> None:  # fmt: skip
    from ftea_ros.outputs.bags import bag_files, write_sequence
    from ftea_ros.synthetic.sequences import drift_sequence
    from ftea_ros.synthetic.shifts import SHIFTS

    shifts = list(dict.fromkeys(name.casefold() for name in shifts))
    if unknown := [name for name in shifts if name not in SHIFTS]:
        raise InputError(f"There is no shift {unknown[0]!r}. Choose from {', '.join(SHIFTS)}.")
    for path in options.earlier_results(out, [file for name in shifts for file in bag_files(name)], overwrite):
        path.unlink()
    for name in shifts:
        frames = drift_sequence(seed, name, abrupt, count, size, layout, objects)
        write_sequence(out / name, terminal.track(frames, "Rendering", count))
        terminal.out.print(f"Wrote {count} frames to the bag {out / name}.")


def _write_scene(
    out: Path, seed: int, size: tuple[int, int], layout: str | None, objects: int | None, index: int
) -> None:
    import cv2

    from ftea_ros.outputs.folders import write_frame
    from ftea_ros.synthetic.scenes import generate

    cv2.setNumThreads(1)
    write_frame(out, f"{index:06d}", *generate((seed, index), size, layout, objects))
