"""The topics of well-known camera drivers. Each has its `camera_info` beside its images.

The launch file imports this under ROS's own Python, so it needs the standard library only.
"""

from typing import NamedTuple


class Preset(NamedTuple):
    root: str  # the driver's default namespace
    colour: str
    depth: str  # aligned to colour
    frame: str  # a frame that the driver has by default, for RViz


_ALIGNED, _OPTICAL, _ZED = "aligned_depth_to_color/image_raw", "camera_color_optical_frame", "zed_camera_link"
PRESETS = {
    "realsense": Preset("/camera/camera", "color/image_raw", _ALIGNED, _OPTICAL),
    "realsense_d405": Preset("/camera/camera", "color/image_rect_raw", _ALIGNED, _OPTICAL),
    "orbbec": Preset("/camera", "color/image_raw", "depth/image_raw", _OPTICAL),
    "zed": Preset("/zed/zed_node", "rgb/color/rect/image", "depth/depth_registered", _ZED),
    "zed_legacy": Preset("/zed/zed_node", "rgb/image_rect_color", "depth/depth_registered", _ZED),
    "depthai": Preset("/oak", "rgb/image_raw", "stereo/image_raw", "oak_rgb_camera_optical_frame"),
    "azure_kinect": Preset("", "rgb/image_raw", "depth_to_rgb/image_raw", "rgb_camera_link"),
    "gazebo": Preset("/rgbd_camera", "image", "depth_image", _OPTICAL),
    "isaac_sim": Preset("", "rgb", "depth", "sim_camera"),
}
