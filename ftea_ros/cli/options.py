"""What several commands share: options, reading a source, and care for earlier results."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ftea_ros.adaptation.recipes import RECIPES
from ftea_ros.cli.terminal import complain, errors, track
from ftea_ros.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from ftea_ros.frame import Frame
    from ftea_ros.sources.bags import Bag, BagFrame
    from ftea_ros.sources.folders import StoredFrame

SOURCE_HELP = "A bag (rosbag2 or ROS 1), or a frame folder in the layout of OSD, OCID or TOD."
Source = Annotated[Path, Argument(help=SOURCE_HELP)]
Out = Annotated[Path, Option(help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the folder.")]
Weights = Annotated[Path | None, Option(help="A weights file.", show_default="the bundled ucn-lite")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto, float32, bfloat16 or float16.")]
Adapt = Annotated[str, Option(help=f"The adaptation recipe: {', '.join(RECIPES)}.")]
Refine = Annotated[bool, Option("--refine", help="Zoom in on each mask with a second network. Slower.")]
RefineWeights = Annotated[Path | None, Option(help="The second network's weights.", show_default="the bundled ones")]
Rate = Annotated[float, Option(min=0.01, max=1000, help="Frames a second.")]
Camera = Annotated[
    tuple[float, float, float, float] | None,
    Option("--intrinsics", metavar="FX FY CX CY", help="In pixels, in place of camera.json or camera_info."),
]


ColourTopic = Annotated[str | None, Option("--color", help="A bag's colour topic, if it has several.")]
DepthTopic = Annotated[str | None, Option("--depth", help="A bag's depth topic, if it has several.")]


def open_source(
    source: Path, camera: tuple[float, float, float, float] | None, colour: str | None, depth: str | None
) -> Bag | list[StoredFrame]:
    from ftea_ros.frame import Intrinsics
    from ftea_ros.sources.bags import Bag, is_bag
    from ftea_ros.sources.folders import list_frames

    intrinsics = Intrinsics(*camera) if camera else None
    return Bag(source, intrinsics, colour, depth) if is_bag(source) else list_frames(source, intrinsics)


def readable(
    source: Bag | list[StoredFrame], failures: list[str], doing: str | None, labelled: bool = False
) -> Iterator[tuple[str, Frame, np.ndarray | None]]:
    """Name, frame and, if asked for and there, labels. A bad frame is named, added to `failures` and passed over."""
    from ftea_ros.sources.folders import StoredFrame

    frames: Iterable[BagFrame | StoredFrame] = source
    for stored in track(frames, doing, len(source)) if doing else frames:
        try:
            frame = stored.frame()
            labels = (
                stored.labels(frame) if labelled and isinstance(stored, StoredFrame) and stored.annotation else None
            )
        except InputError as error:
            failures.append(f"{stored.name}: {error}")
            complain(f"Skipped {failures[-1]}")
        else:
            yield stored.name, frame, labels
    if not isinstance(source, list) and source.unpaired:
        errors.print(f"{source.unpaired} of {len(source)} colour images had no depth close enough in time.")


def fail_if_any(failures: list[str]) -> None:
    if failures:
        complain(f"Frames that could not be read: {len(failures)}.")
        raise Exit(1)


def earlier_results(out: Path, patterns: Iterable[str], overwrite: bool) -> list[Path]:
    """The files that a run would replace. They are refused unless the user asked for that."""
    earlier = [path for pattern in patterns for path in out.glob(pattern)]
    if earlier and not overwrite:
        raise InputError(
            f"{out} already holds {earlier[0].relative_to(out)}. Choose another --out, or give --overwrite."
        )
    out.mkdir(parents=True, exist_ok=True)
    return earlier
