from __future__ import annotations

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Exit, Option

from ftea_ros.adaptation.recipes import recipe
from ftea_ros.cli import options, terminal
from ftea_ros.cores import usable_cores, usual_threads
from ftea_ros.errors import InputError
from ftea_ros.sources.reading import Reading

if TYPE_CHECKING:
    from ftea_ros.evaluation.run import Comparison, Job


def evaluate(
    sources: Annotated[list[Path], Argument(help=f"{options.SOURCE_HELP} The model is reset for each.")],
    out: options.Out,
    weights: options.Weights = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    adapt: Annotated[
        list[str] | None,
        Option(help="A recipe to score. Repeat it to compare; the last is under test.", show_default="off, continual"),
    ] = None,
    refine: options.Refine = False,
    refine_weights: options.RefineWeights = None,
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
    labels: Annotated[str | None, Option(help="A bag's topic of true labels, if its name does not show it.")] = None,
    ignore: options.Ignore = None,
    fail_under: Annotated[
        float | None, Option(min=0, max=100, help="Exit with 1 if the last recipe's Overlap F is lower on any source.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Score what the real node publishes, at the bag's own pace.")] = False,
    workers: Annotated[int | None, Option(min=1, help="Sources at once.", show_default="what the cores allow")] = None,
    cluster: Annotated[str | None, Option(help="A Dask scheduler's address, to run the sources there.")] = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recipes on the same frames, and write metrics.json and report.html."""
    recipes = tuple(dict.fromkeys(name.casefold() for name in adapt or ("off", "continual")))
    for name in recipes:
        recipe(name)
    if live and cluster:
        raise InputError("--live times this machine, so it cannot run on a cluster.")
    from ftea_ros.evaluation.report import REPORT_FILES, write_report
    from ftea_ros.evaluation.run import Job

    options.earlier_results(out, REPORT_FILES, overwrite)
    model = {"device": device, "precision": precision, "refine": refine}
    model |= {"weights": weights and weights.absolute(), "refine_weights": refine_weights and refine_weights.absolute()}
    ignore = str(Path(ignore).absolute()) if Reading(ignore=ignore).ignore_file and ignore else ignore
    reading, threads = Reading(camera, colour, depth, labels, None, ignore, labelled=True), threads or usual_threads()
    jobs = [Job(source, reading, recipes, model, threads) for source in dict.fromkeys(sources)]
    comparisons = []
    with options.interruption() as stop:
        for comparison in _run(jobs, live, workers or max(1, usable_cores() // threads), cluster, stop):
            comparisons.append(comparison)
            _show(comparison)
    if any(comparison.rows for comparison in comparisons):
        write_report(out, jobs[0], comparisons)
        terminal.out.print(f"Wrote {out / 'report.html'} and {out / 'metrics.json'}.")
    options.conclude([], [reason for each in comparisons for reason in each.unreadable], stop.is_set())
    short = [] if fail_under is None else [_falls_short(each, recipes[-1], fail_under) for each in comparisons]
    raise Exit(int(any(short) or any(each.error for each in comparisons)))


def _falls_short(comparison: Comparison, name: str, least: float) -> bool:
    from ftea_ros.evaluation.summary import summarise

    if (reached := summarise(comparison).get(name, {}).get("overlap_f")) is not None and reached >= least:
        return False
    why = "has no labels to score against" if reached is None else f"scores {reached:.2f} Overlap F"
    terminal.complain(f"{comparison.source} {why}, and --fail-under is {least:g}.")
    return True


def _run(jobs: list[Job], live: bool, workers: int, cluster: str | None, stop: threading.Event) -> Iterator[Comparison]:
    from ftea_ros.evaluation import parallel, run

    if live:
        from ftea_ros.ros.live import evaluate_live

        yield from terminal.track(evaluate_live(jobs, stop), "Playing", len(jobs))
    elif cluster:
        yield from terminal.track(parallel.on_cluster(jobs, cluster, stop), "Scoring", len(jobs))
    elif min(workers, len(jobs)) > 1:
        yield from terminal.track(parallel.in_processes(jobs, workers, stop), "Scoring", len(jobs))
    else:
        for job in jobs:
            with terminal.counter("Scoring") as advance:
                comparison = run.evaluate(job, stop.is_set, advance)
            yield comparison


def _show(comparison: Comparison) -> None:
    from ftea_ros.evaluation.summary import finding, table

    terminal.out.print(f"{comparison.source}: {finding(comparison)}")
    if rows := table(comparison):
        titles, *figures = zip(*rows, strict=True)  # a column for each recipe fits a terminal
        grid = Table("", *titles[1:], box=None)
        for row in figures:
            grid.add_row(*row)
        terminal.out.print(grid)
    for loss in comparison.losses:
        terminal.errors.print(loss)
    for reason in [*(f"Skipped {each}" for each in comparison.unreadable), *filter(None, [comparison.error])]:
        terminal.complain(reason)
