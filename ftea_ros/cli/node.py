from __future__ import annotations

from typer import Context


def node(context: Context) -> None:
    """Run the node. Set its parameters the ROS way: ftea node --ros-args -p adapt:=off"""
    from ftea_ros.ros.process import run_node

    run_node(context.obj)
