"""The `ftea` command. Each command imports its heavy libraries only when it runs, so that `--help` is quick."""

from __future__ import annotations

import os
import sys

import typer

from ftea_ros.cli import demo, doctor, evaluate, node, play, segment, synth, train
from ftea_ros.cli.terminal import complain
from ftea_ros.cores import keep_freed_memory
from ftea_ros.errors import InputError

app = typer.Typer(
    help="A mask for every object before an RGB-D camera.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(node.node)
app.command()(play.play)
app.command()(segment.segment)
app.command("eval")(evaluate.evaluate)
app.command()(synth.synth)
app.command()(train.train)
app.command()(doctor.doctor)

_NO_ROS = (
    "ROS 2 is needed. Source yours or, on a machine with none, run in the checkout, under Python 3.10 to 3.14: "
    "pip install '.[ros]'"
)
_FIXES = {
    "numba": "The scene generator is an extra. Run in the checkout: pip install '.[synth]'",
    "distributed": "Clusters are an extra. Run in the checkout: pip install '.[cluster]'",
    "matplotlib": "Training is an extra. Run in the checkout: pip install '.[train]'",
    **dict.fromkeys(("rclpy", "diagnostic_msgs", "sensor_msgs", "std_srvs", "visualization_msgs"), _NO_ROS),
    "ftea_ros.msg": "The messages were not built. In a ROS 2 install, build with colcon and source the workspace. "
    "Without one, install a C++ compiler and Python's headers (apt install g++ python3-dev), then pip install again.",
}


def main() -> None:
    # NumPy's matrices here are tiny, and its idle threads would spin on the cores that torch and the robot need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_freed_memory()
    arguments = sys.argv[1:]
    ours = (
        arguments.index("--ros-args")
        if arguments[:1] in (["node"], ["play"]) and "--ros-args" in arguments
        else len(arguments)
    )
    try:
        app(arguments[:ours], prog_name="ftea", obj=arguments[ours:])
    except (InputError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    except ModuleNotFoundError as error:
        if error.name not in _FIXES:
            raise
        complain(_FIXES[error.name])
        sys.exit(1)
