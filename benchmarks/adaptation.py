"""The figures of docs/adaptation.md: python -m benchmarks.adaptation FOLDER, a labelled frame folder.

Each case learns for some steps, then scores every frame with `segment()` alone.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.shifts import SHIFTS


def outcome(recipe, lessons, samples):
    segmenter = Segmenter(adapt=recipe)
    for frame in lessons if recipe != "off" else ():
        segmenter.segment(frame)
        segmenter.adapt()
    means = average([score(segmenter.segment(frame).labels, truth) for frame, truth in samples])
    return f"{means['overlap_f']:.1f} / {means['boundary_f']:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--recipes", nargs="+", default=["off", "continual", "stats", "ftea"])
    parser.add_argument("--cases", nargs="+", default=["clean", *SHIFTS, "one_scene"])
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    clean = [(frame := stored.frame(), stored.labels(frame)) for stored in list_frames(arguments.folder)]
    order = np.resize(rng.permutation(len(clean)), arguments.steps)
    print("| case |", " | ".join(arguments.recipes), "|")
    for case in arguments.cases:
        samples = [(SHIFTS[case](rng, frame, 1), truth) for frame, truth in clean] if case in SHIFTS else clean
        lessons = [samples[index][0] for index in order]
        if case == "one_scene":  # a fixed camera, with fresh sensor noise in each frame
            still = lessons[0]
            lessons = [replace(still, rgb=rng.normal(still.rgb, 2).clip(0, 255).astype(np.uint8)) for _ in range(8)]
            lessons = [lessons[step % 8] for step in range(arguments.steps)]
        print(f"| {case} |", " | ".join(outcome(name, lessons, samples) for name in arguments.recipes), "|", flush=True)


if __name__ == "__main__":
    main()
