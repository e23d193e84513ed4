"""The tables of docs/adaptation.md and docs/papers.md: python -m benchmarks.adaptation FOLDER [TABLE ...].

FOLDER holds labelled real frames. Results are kept in build/adaptation, so the same command resumes. They are filed by
weights and recipe: delete that folder after a change to the code.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.adaptation.trials import SEQUENCES, after_learning, drift, long_run, shift_against_score
from ftea_ros.synthetic.shifts import SHIFTS

STATISTICS_ALONE = "continual,learning_rate=0"
RATES = {"tent": (1.5e-5, 1e-3, 0.1), "dynamic": (1.5e-5, 1e-3, 0.1), "cotta": (1e-3, 0.1), "ftea": (0.005, 0.1)}
RECIPES = ("off", "stats", "tent", "cotta", "dynamic", "ftea", "continual")


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def figures(result):
    return " / ".join(f"{value:.1f}" for value in result.values())


def mean_drift(adapt, sequences):
    return {key: np.mean([drift(adapt, number)[key] for number in range(sequences)]) for key in ("score", "overall")}


def clean(folder):
    for adapt in ("off", "stats", STATISTICS_ALONE, "continual"):
        row(adapt, figures(after_learning(adapt, folder, "clean", 0, 500, 0)))


def shifts(folder):
    best = after_learning("off", folder, "clean", 0, 500, 0)["overlap_f"]
    for shift, strength in [(name, 1) for name in SHIFTS] + [("noisy_depth", 3), ("wavy_depth", 3), ("haze", 2)]:
        frozen, adapted = (after_learning(each, folder, shift, strength, 200, 0) for each in ("off", "continual"))
        lost, won = best - frozen["overlap_f"], adapted["overlap_f"] - frozen["overlap_f"]
        row(
            f"{shift} {strength}", figures(frozen), figures(adapted), f"{won / lost:.0%}" if lost > 3 else f"{won:+.1f}"
        )


def harm(folder):
    for case, steps in (("one scene", 2000), ("covered lens", 200), ("noise", 200)):
        row(f"{case}, {steps} steps", figures(after_learning("continual", folder, case, 0, steps, 0)))


def rates(folder):
    """How the baselines' learning rates were chosen: on the first sequence."""
    for name, tried in RATES.items():
        row(name, *(f"{rate:g}: {mean_drift(f'{name},learning_rate={rate}', 1)['overall']:.1f}" for rate in tried))


def protocol(folder):
    results = [[drift(adapt, number) for adapt in RECIPES] for number in range(len(SEQUENCES))]
    for adapt, runs in zip(RECIPES, zip(*results, strict=True), strict=True):
        row(adapt, *(f"{np.mean([run[key] for run in runs]):.1f}" for key in ("score", "drop", "overall")))
    row("shift against score", *(f"{name} {shift_against_score(n):.2f}" for n, (name, _) in enumerate(SEQUENCES)))


def long(folder):
    for thousand in long_run(50_000):
        print(thousand, flush=True)


def papers(folder):
    """FTEA's ablations, with its schedule shortened to 100 steps, and the continual paper's on two sequences."""
    short = "ftea,warm_up=20,decay=80"
    changes = ["ckd_weight=0", "neo_weight=0", "learning_rate=0", *(f"k={k}" for k in (1, 3, 100))]
    changes += [f"temperature={t}" for t in (0.8, 1.2, 1.5)] + ["head=false,depth=false", "head=false,rgb=false"]
    for change in ["k=2", *changes, *(f"head=false,blocks={count}" for count in (1, 2, 3))]:
        row(change, figures(after_learning(f"{short},{change}", folder, "clean", 0, 100, 0)))
    orders = [list(after_learning(short, folder, "clean", 0, 100, order).values()) for order in range(5)]
    row(
        "five orders",
        " / ".join(f"{m:.1f} ± {s:.1f}" for m, s in zip(np.mean(orders, 0), np.std(orders, 0), strict=True)),
    )

    parts = ["tent,head=false", "tent,rgb=false,depth=false", "tent"]
    recipes = ["off", *parts, "dynamic,threshold=1", "dynamic", *(f"{part},kernels=true" for part in parts)]
    recipes += [f"dynamic,threshold={share}" for share in (0.15, 0.4)]
    recipes += [
        f"dynamic,gamma={gamma},alpha={alpha}" for gamma, alpha in ((1, 0.005), (0.01, 0.005), (0.1, 0.5), (1, 0.5))
    ]
    for adapt in recipes:
        row(adapt, figures(mean_drift(adapt, 2)))


TABLES = {table.__name__: table for table in (clean, shifts, harm, rates, protocol, long, papers)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
arguments = parser.parse_args()
for name in arguments.tables or TABLES:
    print(f"\n{name}")
    TABLES[name](arguments.folder)
