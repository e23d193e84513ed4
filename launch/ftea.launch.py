"""Start the node on a camera's topics."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

TOPICS = {
    "color": ("color/image_raw", "The colour images."),
    "depth": ("depth/image_raw", "The depth images, aligned to colour."),
    "camera_info": ("color/camera_info", "The colour camera's CameraInfo."),
    "depth_camera_info": ("depth/camera_info", "The depth images' CameraInfo, to check their alignment. Optional."),
}
OVERRIDES = {
    "weights": str,
    "device": str,
    "adapt": str,
    "refine": bool,
    "refine_weights": str,
    "autostart": bool,
    "use_sim_time": bool,
}


def node(context):
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in OVERRIDES.items()
        if LaunchConfiguration(name).perform(context)
    }
    return [
        Node(
            package="ftea_ros",
            executable="segmenter",
            name="ftea",
            namespace=LaunchConfiguration("namespace"),
            parameters=[LaunchConfiguration("params_file"), overrides],
            remappings=[(topic, LaunchConfiguration(name)) for name, (topic, _) in TOPICS.items()],
            output="screen",
        )
    ]


def generate_launch_description():
    defaults = PathJoinSubstitution([FindPackageShare("ftea_ros"), "config", "ftea.yaml"])
    arguments = {
        "namespace": ("", "The node's namespace."),
        "params_file": (defaults, "The node's parameters."),
        **TOPICS,
        **dict.fromkeys(OVERRIDES, ("", "Overrides this parameter of params_file.")),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=node)])
