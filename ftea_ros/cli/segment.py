from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ftea_ros.cli import options, terminal
from ftea_ros.sources.reading import Reading

if TYPE_CHECKING:
    from ftea_ros.outputs.exports import Writer


def segment(
    source: options.Source,
    out: options.Out,
    weights: options.Weights = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    adapt: options.Adapt = "continual",
    refine: options.Refine = False,
    refine_weights: options.RefineWeights = None,
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
    target_frame: options.TargetFrame = None,
    workspace: options.Box = None,
    depth_range: options.DepthRange = None,
    ignore: options.Ignore = None,
    bag: Annotated[bool, Option("--bag", help="Also write the node's topics as the rosbag2 results/.")] = False,
    video: Annotated[bool, Option("--video", help="Also write overlay.mp4.")] = False,
    coco: Annotated[bool, Option("--coco", help="Also write coco.json and images/NAME.jpg.")] = False,
    npz: Annotated[bool, Option("--npz", help="Also write npz/NAME.npz, for Contact-GraspNet.")] = False,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write labels/NAME.png, overlay/NAME.jpg and instances.jsonl for each frame."""
    from ftea_ros.sources.samples import Source

    samples = Source(source, Reading(camera, colour, depth, None, target_frame, ignore), terminal.complain)
    import torch

    from ftea_ros.grouping.workspace import Workspace
    from ftea_ros.outputs.exports import Coco, GraspNet, ResultBag, Video
    from ftea_ros.outputs.results import Results
    from ftea_ros.segmenter import Segmenter

    torch.set_num_threads(threads or torch.get_num_threads())
    space = Workspace(workspace, depth_range)
    segmenter = Segmenter(weights, device, precision, adapt, refine, refine_weights, workspace=space)
    wanted: dict[type[Writer], bool] = {ResultBag: bag, Video: video, Coco: coco, GraspNet: npz, Results: True}
    kinds = [kind for kind, on in wanted.items() if on]
    earlier = options.earlier_results(out, [pattern for kind in kinds for pattern in kind.FILES], overwrite)
    writers: list[Writer] = []
    written = 0
    with options.interruption() as stop, contextlib.ExitStack() as files:
        for sample in terminal.track(samples, "Segmenting", len(samples)):
            result = segmenter.segment(sample.frame)
            if not writers:  # only now that there is something to put in their place
                for path in earlier:
                    path.unlink()
                writers = [files.enter_context(contextlib.closing(kind(out, target_frame))) for kind in kinds]
            for writer in writers:  # not in a thread, which would take a core that torch is counting on
                writer.add(sample, result)
            written += 1
            if stop.is_set():
                break
            segmenter.adapt()
    terminal.out.print(f"Wrote {written} of {len(samples)} frames to {out}.")
    options.conclude(samples.losses, samples.unreadable, stop.is_set())
