"""Play a bag into the node on simulated time. The arguments of ftea.launch.py, such as rviz:=true, work here too."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from ftea_ros.ros.profiles import dds_environment
from launch import LaunchDescription

ARGUMENTS = {
    "rate": ("", "Frames a second, if not as recorded."),
    "loop": ("false", "Start again at the end."),
    "bag_color": ("", "The bag's colour topic, if it has several."),
    "bag_depth": ("", "The bag's depth topic, if it has several."),
    "rviz": ("false", "Also start RViz, and keep it open at the end."),
}


def player(context):
    given = {name: value for name, value in context.launch_configurations.items() if value}
    loop, rviz = (IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("loop", "rviz"))
    options = [
        f"--{name.removeprefix('bag_')}={given[name]}" for name in ("rate", "bag_color", "bag_depth") if name in given
    ]
    node = Node(
        package="ftea_ros",
        executable="player",
        namespace=given.get("namespace"),
        arguments=["--clock", *options, *["--loop"] * loop, str(Path(given["bag"]).expanduser().absolute())],
        additional_env=dds_environment(),
        output="screen",
        on_exit=[] if rviz else [TimerAction(period=2.0, actions=[Shutdown()])],  # the last frame is still in the node
    )
    return [node]


def generate_launch_description():
    node = PythonLaunchDescriptionSource(str(Path(__file__).with_name("ftea.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A rosbag2, a ROS 1 bag or a frame folder."),
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (value, text) in ARGUMENTS.items()
            ),
            GroupAction([IncludeLaunchDescription(node, launch_arguments={"use_sim_time": "true"}.items())]),
            OpaqueFunction(function=player),
        ]
    )
