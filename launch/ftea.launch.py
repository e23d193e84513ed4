"""Start the node on a camera's topics, and RViz if asked."""

from dataclasses import fields

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ftea_ros.ros.profiles import dds_environment, installed
from ftea_ros.ros.settings import Settings
from ftea_ros.sources.cameras import PRESETS
from launch import LaunchDescription

TOPICS = {
    "color": ("color/image_raw", "The colour images, in place of the preset's."),
    "depth": ("depth/image_raw", "The depth images, aligned to colour, in place of the preset's."),
    "camera_info": ("color/camera_info", "The colour CameraInfo, if it is not beside the images."),
    "depth_camera_info": ("depth/camera_info", "The depth CameraInfo, if it is not beside the images."),
    "points": ("points", "An organised cloud, for use_points:=true."),
    "ignore_mask": ("ignore_mask", "The mask of the robot's own body, for use_ignore_topic:=true."),
}
OVERRIDES = {
    "use_sim_time": (bool, "Follow /clock."),
    **{each.name: (type(each.default), each.metadata["description"]) for each in fields(Settings)},
}


def nodes(context):
    given = {name: value for name, value in context.launch_configurations.items() if value}
    topics = {}
    if preset := PRESETS.get(given.get("camera")):
        root = given.get("camera_namespace", preset.root).rstrip("/")
        topics = {"color": f"{root}/{preset.colour}", "depth": f"{root}/{preset.depth}"}
    topics |= {name: given[name] for name in TOPICS if name in given}
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=None if kind is tuple else kind)
        for name, (kind, _) in OVERRIDES.items()
        if name in given
    }
    common = {"namespace": given.get("namespace"), "additional_env": dds_environment(), "output": "screen"}
    segmenter = Node(
        package="ftea_ros",
        executable="segmenter",
        name="ftea",
        parameters=[given["params_file"], overrides],
        remappings=[(TOPICS[name][0], topic) for name, topic in topics.items()],
        **common,
    )
    frame = given.get(
        "fixed_frame", given.get("target_frame", preset.frame if preset else "camera_color_optical_frame")
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(installed("ftea.rviz")), "-f", frame],
        parameters=[{name: value for name, value in overrides.items() if name == "use_sim_time"}],
        condition=IfCondition(LaunchConfiguration("rviz")),
        **common,
    )
    return [segmenter, rviz]


def generate_launch_description():
    arguments = {
        "camera_namespace": ("", "Where the preset's topics are, if not in the driver's default namespace."),
        "namespace": ("", "The node's namespace. Give each camera's node its own."),
        "params_file": (str(installed("ftea.yaml")), "The node's parameters."),
        "rviz": ("false", "Also start RViz."),
        "fixed_frame": ("", "RViz's fixed frame, if not the preset's."),
        **{name: ("", description) for name, (_, description) in TOPICS.items()},
        **{name: ("", f"{text} Overrides params_file.") for name, (_, text) in OVERRIDES.items()},
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "camera", default_value="none", choices=["none", *PRESETS], description="A driver's topics."
            ),
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (value, text) in arguments.items()
            ),
            OpaqueFunction(function=nodes),
        ]
    )
