"""The product beside the dense baseline, in one run: `make bench`. Keep the machine otherwise idle."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from benchmarks import dense, live
from benchmarks.reference_weights import reference_weights
from ftea_ros import Frame, Segmenter
from ftea_ros.outputs.bags import write_sequence
from ftea_ros.outputs.folders import write_frame
from ftea_ros.synthetic.scenes import generate


def scenes(size=(640, 480), objects=8, count=12):
    return [generate((2024, index), size, "table", objects) for index in range(count)]


def milliseconds(segmenter, samples, rounds=5, adapt=False):
    """The median over the frames, from arrays to instances, or of `adapt()` alone."""
    arrays, times = [(frame.rgb, frame.millimetres(), frame.intrinsics) for frame, _ in samples], []
    for parts in arrays[:2] + arrays * rounds:
        start = time.perf_counter()
        segmenter.segment(Frame(*parts))
        if adapt:
            start = time.perf_counter()
            if segmenter.adapt().state != "adapting":
                continue
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-node", action="store_true", help="leave out the rows that need ROS")
    arguments = parser.parse_args()
    usual, default = scenes(), Segmenter(device=arguments.device)
    baseline = 1000 * min(dense.seconds_a_frame() for _ in range(2))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        torch.save(reference_weights(), folder / "resnet.pth")
        rows = {
            "dense baseline, on the CPU": baseline,
            "segment, 640x480": milliseconds(default, usual),
            "segment, 1280x720": milliseconds(default, scenes((1280, 720), count=6)),
            "segment, 1920x1080": milliseconds(default, scenes((1920, 1080), count=6)),
            "segment, 30 objects placed": milliseconds(default, scenes(objects=30)),
            "segment, float32": milliseconds(Segmenter(device=arguments.device, precision="float32"), usual),
            "segment, 10 objects": milliseconds(default, ten := scenes(objects=10)),
            "segment, 10 objects, refined": milliseconds(Segmenter(device=arguments.device, refine=True), ten, 2),
            "segment, ucn-resnet34": milliseconds(Segmenter(folder / "resnet.pth", arguments.device), usual[:3], 1),
            "adapt": milliseconds(default, usual, 2, adapt=True),
        }
        table = Table(
            "what", "ms", "x baseline", title=f"{default.device}, {default.dtype}, {torch.get_num_threads()} threads"
        )
        for what, taken in rows.items():
            table.add_row(what, f"{taken:.1f}", f"{baseline / taken:.1f}")
        Console().print(table)

        for index, scene in enumerate(many := scenes(count=20)):
            write_frame(folder, str(index), *scene)
        write_sequence(folder / "short", many)
        write_sequence(folder / "long", many * 10)
        for command, *options in (["segment"], ["segment", "--bag", "--video", "--coco", "--npz"], ["eval"]):
            (short, little), (long, much) = (
                live.command_figures(command, folder / bag, folder / "out", *options) for bag in ("short", "long")
            )
            print(
                f"ftea {command} {' '.join(options)}: {180 / (long - short):.1f} frames a second; "
                f"{little:.0f} MiB for 20 frames, {much:.0f} for 200"
            )
        if not arguments.no_node:
            for adapt in ("off", "continual"):
                print(f"node, 30 Hz camera, adapt {adapt}: {live.node_figures(folder, adapt)}")
            for parameter in ("on_demand:=true", "max_rate:=1"):
                print(f"node, {parameter}: {live.idle_share(folder, parameter):.1%} of a core")


if __name__ == "__main__":
    main()
