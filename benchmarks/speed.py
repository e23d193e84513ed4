"""The product beside the dense baseline, in one run: `make bench`. Keep the machine otherwise idle."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from benchmarks import commands, dense
from benchmarks.reference_weights import reference_weights
from ftea_ros import Frame, Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.grouping.stage import Stage
from ftea_ros.network.base import Inputs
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


def network_and_grouping(segmenter, samples, rounds=5):
    """The part of a frame that a GPU does, with its upload and download."""
    stage, times = Stage(segmenter.network, segmenter.dtype), []
    images = [Inputs.of(frame, segmenter.network.working_shape(frame.shape)) for frame, _ in samples]
    for image in images[:2] + images * rounds:
        start = time.perf_counter()
        stage(image)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:])


def agreement(device, samples):
    for precision in ("auto", "float32"):
        both = [Segmenter(device=each, precision=precision, adapt="off") for each in (device, "cpu")]
        scores = [score(*(segmenter.segment(frame).labels for segmenter in both)) for frame, _ in samples]
        print(f"{both[0].dtype} against the CPU's {both[1].dtype}: Overlap F {average(scores)['overlap_f']:.2f}")


def api(folder, device):
    usual, default = scenes(), Segmenter(device=device)
    on_gpu = default.device.type == "cuda"  # its first run also loads the libraries
    baseline = 1000 * min(dense.seconds_a_frame(default.device) for _ in range(2 + on_gpu))
    if on_gpu:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    torch.save(reference_weights(), folder / "resnet.pth")
    rows = {
        "dense baseline": baseline,
        "segment, 640x480": milliseconds(default, usual),
        "segment, 1280x720": milliseconds(default, scenes((1280, 720), count=6)),
        "segment, 1920x1080": milliseconds(default, scenes((1920, 1080), count=6)),
        "segment, 30 objects placed": milliseconds(default, scenes(objects=30)),
        "segment, no object": milliseconds(default, scenes(objects=0)),
        "segment, float32": milliseconds(Segmenter(device=device, precision="float32"), usual),
        "adapt": milliseconds(default, usual, 2, adapt=True),
    }
    if on_gpu:
        print(f"The default took {torch.cuda.max_memory_reserved() / 2**20:.0f} MiB of the GPU's memory.")
        agreement(device, scenes(count=60))
    rows |= {
        "network and grouping alone": network_and_grouping(default, usual),
        "segment, 10 objects": milliseconds(default, ten := scenes(objects=10)),
        "segment, 10 objects, refined": milliseconds(Segmenter(device=device, refine=True), ten, 2),
        "segment, ucn-resnet34": milliseconds(Segmenter(folder / "resnet.pth", device), usual[:3], 10 if on_gpu else 1),
    }
    title = f"{default.device}, {default.dtype}, {torch.get_num_threads()} threads"
    table = Table("what", "ms", "x baseline", title=title)
    for what, taken in rows.items():
        table.add_row(what, f"{taken:.1f}", f"{baseline / taken:.1f}")
    Console().print(table)


def command_line(folder, device):
    few = scenes(count=20)
    for name, samples in (("20", few), ("200", few * 10)):
        write_sequence(folder / f"bag{name}", samples)
        for index, scene in enumerate(samples):
            write_frame(folder / f"folder{name}", str(index), *scene)
    plain = [(kind, command) for kind in ("folder", "bag") for command in ("segment", "eval")]
    for adapt, cases in (("off", plain), ("continual", [*plain, ("bag", "segment --bag --video --coco --npz")])):
        best = commands.api_rate([frame for frame, _ in few] * 4, adapt, device)
        for kind, command in cases:
            arguments, sources = [*command.split(), "--adapt", adapt, "--device", device], (f"{kind}20", f"{kind}200")
            rate, little, much = commands.command_rate(arguments, [folder / s for s in sources], 180, folder / "out")
            print(
                f"ftea {command}, {kind}, adapt {adapt}: {rate:.1f} frames a second, {rate / best:.0%} of the API's; "
                f"{little:.0f} MiB for 20 frames, {much:.0f} for 200"
            )


def node(folder, device):
    """The cases take turns, because a shared host's speed drifts by more than they differ."""
    from benchmarks.live import Figures, watching

    for index, scene in enumerate(scenes(count=20)):
        write_frame(folder / "camera", str(index), *scene)
    cases = {"off": {"adapt": "off"}, "adapting": {}, "with a viewer": {"viewer": True}}
    spells, seconds = defaultdict(list), defaultdict(list)
    for name, case in [*cases.items()] * 6 + [("at one frame a second", {"max_rate": 1})]:
        seconds["import torch"].append(commands.run(sys.executable, "-c", "import torch")[0])
        seconds["ftea --help"].append(commands.run(*commands.FTEA, "--help")[0])
        with watching(folder / "camera", device=device, **case) as watcher:
            seconds["first labels"].append(watcher.seconds_to_labels())
            watcher.watch(2)
            spells[name].append(watcher.watch(8))
            seconds["Ctrl-C"].append(watcher.seconds_to_stop())
    for name, each in seconds.items():
        print(f"{name}: {statistics.median(each):.2f} s ({min(each):.2f} to {max(each):.2f})")
    for name, each in spells.items():
        print(f"node, {name}: {Figures.of(*each)}")
    with watching(folder / "camera", device=device, on_demand=True) as watcher:
        watcher.watch(6)
        print(f"node, waiting for a call: {Figures.of(watcher.watch(5)).core:.1%} of a core")


if __name__ == "__main__":
    parts = {"api": api, "commands": command_line, "node": node}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default. Only node needs ROS.")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name), arguments.device)
