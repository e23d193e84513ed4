from __future__ import annotations

from ftea_ros.cli import options, terminal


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
    overwrite: options.Overwrite = False,
) -> None:
    """Write labels/NAME.png, overlay/NAME.jpg and instances.jsonl for each frame."""
    frames = options.open_source(source, camera, colour, depth)
    from ftea_ros.outputs.results import RESULT_FILES, write_result
    from ftea_ros.segmenter import Segmenter

    segmenter = Segmenter(weights, device, precision, adapt, refine, refine_weights)
    earlier = options.earlier_results(out, RESULT_FILES, overwrite)
    failures: list[str] = []
    written = 0
    for name, frame, _ in options.readable(frames, failures, "Segmenting"):
        result = segmenter.segment(frame)
        while earlier:  # only now that there is something to put in their place
            earlier.pop().unlink()
        write_result(out, name, frame, result)
        written += 1
        segmenter.adapt()
    terminal.out.print(f"Wrote {written} of {len(frames)} frames to {out}.")
    options.fail_if_any(failures)
