"""How far 3D results lie from the truth, and how well ids last: python -m benchmarks.geometry [VIDEO_FOLDER]"""

import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ftea_ros import Segmenter
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.scenes import compose, photograph


def surface_misses(segmenter, frame, perfect, truth):
    """For each well-found object, in metres: its centroid's miss, and that of the worst of its box's six faces."""
    result = segmenter.segment(frame, aside=True)
    for instance in result.instances:
        found, box = result.labels == instance.id, instance.oriented_box
        mask = truth == np.bincount(truth[found]).argmax()
        if (mask & found).sum() > 0.9 * (mask | found).sum() and instance.valid_depth > 0.8:
            rows, columns = np.nonzero(mask & (perfect.depth > 0))
            points = perfect.locate(columns, rows, perfect.depth[rows, columns]).T
            faces = np.abs(np.quantile((points - box.center) @ box.rotation, (0.002, 0.998), axis=0))
            yield np.linalg.norm(points.mean(0) - instance.centroid), np.abs(faces - np.divide(box.size, 2)).max()


def shot(seed, sensor):
    rng = np.random.default_rng([9000, seed])
    return photograph(rng, replace(compose(rng, (640, 480), "table", 5), sensor=sensor))


def ids_kept(results):
    """For each mask but the last frame's: whether its id covers over 30% of its pixels in the next, and its score."""
    return [
        ((after.labels[before.labels == instance.id] == instance.id).mean() > 0.3, instance.score)
        for before, after in pairwise(results)
        for instance in before.instances
    ]


if __name__ == "__main__":
    frozen, perfect = Segmenter(adapt="off"), [shot(seed, "simulator") for seed in range(30)]
    for sensor in ("simulator", "structured light", "stereo"):
        misses = [m for n, true in enumerate(perfect) for m in surface_misses(frozen, shot(n, sensor)[0], *true)]
        centroid, box = np.percentile(100 * np.array(misses), (50, 90), axis=0).T.round(1)
        print(f"{sensor}, {len(misses)} objects, median and 90th percentile in cm: centroid {centroid}, box {box}")
    for folder in sys.argv[1:]:
        kept, scores = np.transpose(ids_kept([frozen.segment(each.frame()) for each in list_frames(Path(folder))]))
        print(f"{folder}: {kept.mean():.0%} of ids kept, and {kept[scores > 0.9].mean():.0%} of those scoring over 0.9")
