"""Single experiments. Each result is kept in a file as it comes, so a command that is stopped carries on."""

import json
from dataclasses import asdict, replace
from functools import lru_cache, wraps
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from ftea_ros import Segmenter, recipe
from ftea_ros.evaluation.drift import drift_scores
from ftea_ros.evaluation.metrics import HEADLINE, average, score
from ftea_ros.network.weights import fingerprint, load_network
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.scenes import generate
from ftea_ros.synthetic.sequences import drift_sequence
from ftea_ros.synthetic.shifts import SHIFTS

SEED = 9100  # no training scene has it
RESULTS = Path("build/adaptation")
SMALL = (320, 240)  # generated frames are at the network's own size, which halves the time that scoring takes
SEQUENCES = [
    ("noisy_depth", True),
    ("darkness", False),
    ("haze", True),
    ("wavy_depth", False),
    ("colour_cast", False),
    ("blur", True),
]


@lru_cache
def weights_hash():
    return fingerprint(load_network())[:12]


def remembered(trial):
    @wraps(trial)
    def run(adapt, *arguments):
        path = RESULTS / f"{weights_hash()}.jsonl"
        key = json.dumps([trial.__name__, {**asdict(recipe(adapt)), "name": None}, *map(str, arguments)])
        known = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
        if key not in known:
            known[key] = trial(adapt, *arguments)
            RESULTS.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write(json.dumps([key, known[key]]) + "\n")
        return known[key]

    return run


@lru_cache(1)
def shifted(folder, shift, strength):
    rng = np.random.default_rng(0)
    clean = [(frame := stored.frame(), stored.labels(frame)) for stored in list_frames(folder)]
    return [(SHIFTS[shift](rng, frame, strength), truth) for frame, truth in clean] if shift in SHIFTS else clean


def lessons(case, frames, steps, order):
    rng = np.random.default_rng(order)
    sequence = np.concatenate([rng.permutation(len(frames)) for _ in range(steps // len(frames) + 1)])[:steps]
    if case not in ("one scene", "covered lens", "noise"):
        return [frames[index] for index in sequence]
    still = frames[sequence[0]]

    def draw():  # with fresh sensor noise in each frame
        if case == "one scene":
            rgb, depth = rng.normal(still.rgb, 2), still.depth * rng.normal(1, 0.001, still.shape)
        elif case == "covered lens":
            rgb, depth = rng.normal(5, 2, still.rgb.shape), 0 * still.depth
        else:
            rgb, depth = rng.uniform(0, 256, still.rgb.shape), rng.uniform(0.3, 2, still.shape)
        return replace(still, rgb=rgb.clip(0, 255).astype(np.uint8), depth=depth)

    return [draw() for _ in range(10)] * (steps // 10)


@remembered
def after_learning(adapt, folder, case, strength, steps, order):
    """Learn for some steps, then score every frame with `segment()` alone."""
    segmenter, samples = Segmenter(adapt=adapt), shifted(folder, case if case in SHIFTS else None, strength)
    for frame in lessons(case, [frame for frame, _ in samples], steps, order) if segmenter.recipe.learns else ():
        segmenter.segment(frame)
        segmenter.adapt()
    means = average([score(segmenter.segment(frame).labels, truth) for frame, truth in samples])
    return {name: means[name] for name in HEADLINE}


@lru_cache(2)
def sequence(number):
    return list(drift_sequence(SEED + number, *SEQUENCES[number], size=SMALL))


@remembered
def drift(adapt, number):
    """The continual paper's protocol on one sequence, and how the published shift goes with the score."""
    segmenter, scores, shifts = Segmenter(adapt=adapt), [], []
    for frame, truth in sequence(number):
        scores.append(score(segmenter.segment(frame).labels, truth)["overlap_f"])
        shifts.append(segmenter.adapt().shift)
    return {"score": float(np.mean(scores)), **drift_scores(scores), "scores": scores, "shifts": shifts}


def shift_against_score(number):
    """The rank correlation of the default's shift measure with the frozen model's score."""
    return spearmanr(drift("continual", number)["shifts"], drift("off", number)["scores"]).statistic


def long_run(frames):
    """Yield each thousand's mean Overlap F, where it is scored, and the status. It resumes at the last thousand.

    Every 100 frames bring other scenes and another shift, at a random strength. The last thousand repeats the first.
    """
    state, log = (RESULTS / f"{weights_hash()}-long-{frames}.{suffix}" for suffix in ("safetensors", "jsonl"))
    rows = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    yield from rows
    segmenter, last = Segmenter(), frames // 1000 - 1
    if rows:
        segmenter.load_state(state)
    scenes = [generate((SEED, index), SMALL) for index in range(500)] if len(rows) <= last else []
    for thousand in range(len(rows), last + 1):
        rng, scores, resets = np.random.default_rng([SEED, thousand % last]), [], segmenter.status.resets
        for _ in range(10):
            shift, strength = SHIFTS[rng.choice(list(SHIFTS))], rng.random()
            for index in rng.integers(len(scenes), size=10).repeat(10):
                labels = segmenter.segment(shift(rng, scenes[index][0], strength)).labels
                status = segmenter.adapt()
                scores += [score(labels, scenes[index][1])["overlap_f"]] if thousand in (0, last) else []
        row = {"frames": 1000 * (thousand + 1), "updates": status.steps, "distance": status.distance}
        row |= {"rollbacks": status.resets - resets, "overlap_f": float(np.mean(scores)) if scores else None}
        segmenter.save_state(state)
        with log.open("a") as file:
            file.write(json.dumps(row) + "\n")
        yield row
