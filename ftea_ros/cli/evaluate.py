from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Option

from ftea_ros.cli import options, terminal

if TYPE_CHECKING:
    from ftea_ros.evaluation.run import Comparison


def evaluate(
    sources: Annotated[list[Path], Argument(help=f"{options.SOURCE_HELP} The model is reset for each.")],
    out: options.Out,
    weights: options.Weights = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    adapt: Annotated[
        list[str] | None, Option(help="A recipe to score. Repeat it to compare.", show_default="off and continual")
    ] = None,
    refine: options.Refine = False,
    refine_weights: options.RefineWeights = None,
    camera: options.Camera = None,
    colour: options.ColourTopic = None,
    depth: options.DepthTopic = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recipes on the same frames, and write metrics.json and report.html."""
    opened = {source: options.open_source(source, camera, colour, depth) for source in sources}
    from ftea_ros.evaluation.report import REPORT_FILES, write_report
    from ftea_ros.evaluation.run import Comparison
    from ftea_ros.segmenter import Segmenter

    options.earlier_results(out, REPORT_FILES, overwrite)
    comparisons = []
    try:
        for source, frames in opened.items():
            segmenters = [
                Segmenter(weights, device, precision, name, refine, refine_weights)
                for name in adapt or ("off", "continual")
            ]
            comparison = Comparison(str(source), {segmenter.recipe.name: segmenter for segmenter in segmenters})
            comparisons.append(comparison)
            for sample in options.readable(frames, comparison.unreadable, "Scoring", labelled=True):
                comparison.add(*sample)
            _show(comparison)
    finally:  # Ctrl-C keeps what is finished
        if any(comparison.rows for comparison in comparisons):
            write_report(out, comparisons)
            terminal.out.print(f"Wrote {out / 'report.html'} and {out / 'metrics.json'}.")
    options.fail_if_any([reason for comparison in comparisons for reason in comparison.unreadable])


def _show(comparison: Comparison) -> None:
    from ftea_ros.evaluation.report import COLUMNS, finding

    table = Table("recipe", *COLUMNS.values(), box=None)
    for recipe, figures in comparison.summary().items():
        table.add_row(recipe, *(f"{figures[key]:.1f}" if key in figures else "-" for key in COLUMNS))
    terminal.out.print(f"{comparison.source}: {finding(comparison)}", table)
