"""The figures of docs/model.md: python -m benchmarks.accuracy [--real FOLDER ...] [--picture FILE]."""

import argparse
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import HEADLINE, average, score
from ftea_ros.outputs.folders import write_image
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.materials import printed
from ftea_ros.synthetic.meshes import box
from ftea_ros.synthetic.objects import Part
from ftea_ros.synthetic.raster import Camera
from ftea_ros.synthetic.scenes import compose, generate, photograph

SEED = 9000  # no training scene has it
SETS = {
    "tables": {"layout": "table"},
    "tables, 1280x720": {"layout": "table", "size": (1280, 720)},
    "full bins": {"layout": "bin", "objects": 30, "visible": 15},
    "shelves": {"layout": "shelf"},
    "conveyors, never trained on": {"layout": "conveyor"},
}


def run(segmenter, samples):
    """Each frame's scores, and for each instance its score and its best F against a true object."""
    scores, matches = [], []
    for frame, truth in samples:
        result, areas = segmenter.segment(frame), np.bincount(truth.ravel())
        segmenter.adapt()
        scores.append(score(result.labels, truth))
        for instance in result.instances:
            shared = np.bincount(truth[result.labels == instance.id], minlength=len(areas))
            matches.append((instance.score, (2 * shared / (areas + instance.area))[1:].max(initial=0)))
    return scores, np.reshape(matches, (-1, 2))


def show(name, scores, matches):
    means, sure = average(scores), matches[matches[:, 0] > 0.9, 1]
    figures = " / ".join(f"{means[key]:.1f}" for key in HEADLINE)
    print(f"{name}: {figures}; {len(sure)} of {len(matches)} score above 0.9, {np.mean(sure > 0.75):.1%} of them right")


def without_depth_on_the_largest(frame, truth):
    mask = truth == np.bincount(truth[truth > 0]).argmax()
    return replace(frame, depth=frame.depth * ~mask), mask


def box_filling_the_frame(seed):
    """A 22 x 16 cm carton from 12 to 22 cm above, which is often closer than the sensor can measure."""
    rng = np.random.default_rng([SEED, seed])
    scene, carton = compose(rng, (640, 480), "table", 0), Part(box((0.22, 0.16, 0.08)), printed(rng), 1)
    angles = rng.normal(0, 0.2), rng.uniform(1.1, 1.57), 0
    camera = Camera.looking_at(np.array([0, 0, 0.08]), rng.uniform(0.12, 0.22), angles, 560, (480, 640))
    return photograph(rng, replace(scene, parts=[*scene.parts, carton], camera=camera))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, nargs="*", default=[], help="labelled frame folders")
    parser.add_argument("--count", type=int, default=60, help="generated scenes a row")
    parser.add_argument("--picture", type=Path, help="where to draw the worst generated scenes")
    parser.add_argument("--weights", type=Path, help="in place of the bundled ones")
    arguments, worst = parser.parse_args(), []
    frozen = Segmenter(arguments.weights, adapt="off")
    for folder in arguments.real:
        samples = [(frame := stored.frame(), stored.labels(frame)) for stored in list_frames(folder)]
        for options in ({"adapt": "off"}, {"adapt": "off", "precision": "float32"}, {}, {"refine": True}):
            show(f"{folder.name} {options}", *run(Segmenter(arguments.weights, **options), samples))

    def scenes(visible=0, **options):
        every = (generate((SEED, index), **options) for index in count())
        return list(
            islice((scene for scene in every if np.count_nonzero(np.unique(scene[1])) >= visible), arguments.count)
        )

    for name, options in SETS.items():
        samples = scenes(**options)
        scores, matches = run(frozen, samples)
        show(name, scores, matches)
        ranked = sorted(zip(samples, scores, strict=True), key=lambda pair: pair[1]["overlap_f"])
        worst += [next(sample for sample, each in ranked if each["overlap_f"] > 0)] * ("size" not in options)
    for layout in ("table", "bin"):
        clean = sum(not frozen.segment(frame).instances for frame, _ in scenes(layout=layout, objects=0))
        print(f"empty {layout}: no object in {clean} of {arguments.count}")
    blind = [without_depth_on_the_largest(*scene) for scene in scenes(layout="table", objects=4) if scene[1].any()]
    kept = sum(score(frozen.segment(frame).labels, mask)["f75"] > 0 for frame, mask in blind)
    print(f"an object with no depth keeps its mask in {kept} of {len(blind)}")
    close = [box_filling_the_frame(seed) for seed in range(arguments.count)]
    for measured in (True, False):
        found = [score(frozen.segment(f).labels, t)["f75"] > 0 for f, t in close if (f.depth.mean() > 0.02) == measured]
        print(f"a box that fills the frame, depth {measured}: found in {sum(found)} of {len(found)}")

    if arguments.picture:
        columns = [
            np.vstack([draw_overlay(frame.rgb, labels) for labels in (truth, frozen.segment(frame).labels)])
            for frame, truth in worst
        ]
        write_image(
            arguments.picture, cv2.resize(np.hstack(columns), None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
        )


if __name__ == "__main__":
    main()
