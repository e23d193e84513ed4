"""What cameras really send, and what goes wrong with them."""

import array
import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField

from ftea_ros import InputError
from ftea_ros.ros.clouds import decode_cloud

from .helpers import answer, faults, same_masks, shrunk, stamped


def test_camera_info_latched_once_with_stamp_zero(probe, frame):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.node.create_publisher(CameraInfo, "color/camera_info", latched).publish(stamped(frame, 0)[2])
    labels = probe.record(Image, "ftea/labels")
    probe.start()
    publish = probe.camera(inputs={"color/image_raw": Image, "depth/image_raw": Image})
    assert answer(probe, publish, stamped(frame, 7), labels).width == 640


def test_unaligned_depth_never_gives_masks(probe, frame):
    labels = probe.record(Image, "ftea/labels")
    probe.record(DiagnosticArray, "/diagnostics")
    probe.start()
    inputs = {
        "depth/camera_info": CameraInfo,
        "color/image_raw": Image,
        "depth/image_raw": Image,
        "color/camera_info": CameraInfo,
    }
    publish, wide = probe.camera(inputs=inputs), replace(frame, intrinsics=replace(frame.intrinsics, fx=200))
    probe.wait(
        lambda: publish(stamped(wide, 1)[2], *stamped(frame, 1)) or time.sleep(0.05) or "fx=200" in faults(probe)
    )
    assert not labels and "align_depth.enable" in faults(probe)


def test_running_out_of_memory_costs_one_frame(probe, frame, monkeypatch):
    def exhausted(*arguments, **options):
        raise MemoryError("out of memory")

    labels = probe.record(Image, "ftea/labels")
    probe.record(DiagnosticArray, "/diagnostics")
    node, publish = probe.start(), probe.camera()
    with monkeypatch.context() as patch:
        patch.setattr(node.segmenter, "segment", exhausted)
        probe.wait(lambda: publish(*stamped(frame, 1)) or time.sleep(0.05) or "out of memory" in faults(probe))
    assert answer(probe, publish, stamped(frame, 2), labels).width == 640


def organised_cloud(frame, padding=0, axes="xyz"):
    pytest.importorskip("sensor_msgs_py", reason="PyPI's ROS 2 has no sensor_msgs_py")
    points = np.zeros((*frame.shape, 8), np.float32)
    rows, columns = np.indices(frame.shape)
    points[..., :3] = np.moveaxis(
        frame.intrinsics.unproject(columns, rows, np.where(frame.depth, frame.depth, np.nan)), 0, -1
    )
    points.view(np.uint8)[..., 16:19] = frame.rgb[..., ::-1]
    data = np.pad(points.view(np.uint8).reshape(len(points), -1), ((0, 0), (0, padding)))
    offsets = zip([*axes, "rgb"], (0, 4, 8, 16), strict=True)
    return PointCloud2(
        header=stamped(frame, 1)[0].header, height=frame.shape[0], width=frame.shape[1], point_step=32,
        fields=[PointField(name=name, offset=offset, datatype=PointField.FLOAT32, count=1) for name, offset in offsets],
        row_step=data.shape[1], data=array.array("B", data.tobytes()),
    )  # fmt: skip


def test_an_organised_cloud_gives_the_images_masks(probe, frame, frozen):
    labels, frame = probe.record(Image, "ftea/labels"), shrunk(frame, 2)
    cloud = organised_cloud(frame, padding=64)
    probe.start(use_points=True, adapt="off")
    assert same_masks(answer(probe, probe.camera(inputs={"points": PointCloud2}), [cloud], labels), frozen, frame)


def test_a_cloud_that_is_not_in_the_optical_frame_is_refused(frame):
    with pytest.raises(InputError, match=r"optical frame|implausible"):
        decode_cloud(organised_cloud(frame, axes="yzx"))
