"""What users of other RGB-D nodes have reported, one test for each."""

import array
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from ftea_ros.cores import usable_cores
from ftea_ros.evaluation.metrics import score
from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.cloud import POINT
from ftea_ros.outputs.overlay import id_colour
from ftea_ros.ros.messages import image_message
from ftea_ros.sources.images import decode_colour, decode_depth, decode_frame
from ftea_ros.srv import Segment
from ftea_ros.synthetic.scenes import generate

from .helpers import answer, faults, same_masks, shrunk, stamped

ROOT = Path(__file__).parents[2]
STALLING_VIEWER = """
import rclpy
from ftea_ros.ros.outputs import ALWAYS, WHILE_SUBSCRIBED
rclpy.init()
node = rclpy.create_node("viewer")
for topic, (kind, _) in (ALWAYS | WHILE_SUBSCRIBED).items():
    node.create_subscription(kind, f"ftea{topic[1:]}", lambda _, topic=topic: print("saw", topic, flush=True), 100)
rclpy.spin(node)
"""


@pytest.fixture
def segmented(probe):
    """A function that sends a camera's messages to a frozen node, and gives the labels."""
    labels = probe.record(Image, "ftea/labels")
    probe.start(adapt="off")
    publish = probe.camera()
    return lambda *messages: answer(probe, publish, messages, labels)


def test_a_camera_other_than_the_demos_gives_good_masks(segmented):
    frame, truth = generate((1234, 1), (848, 480), "table", 5)
    crop = replace(frame, rgb=frame.rgb[:, 100:], depth=frame.depth[:, 100:])
    crop = replace(crop, intrinsics=replace(frame.intrinsics, cx=frame.intrinsics.cx - 100))
    assert score(decode_depth(segmented(*stamped(crop, 1))), truth[:, 100:])["overlap_f"] > 85


def test_float_millimetres_are_named_and_never_give_masks(probe, frame):
    labels, (colour, _, info) = probe.record(Image, "ftea/labels"), stamped(frame, 1)
    probe.record(DiagnosticArray, "/diagnostics")
    probe.start()
    publish, depth = probe.camera(), image_message(colour.header, frame.depth * 1000, "32FC1")
    probe.wait(lambda: publish(colour, depth, info) or time.sleep(0.05) or "must be in metres" in faults(probe))
    assert not labels and "Depth runs from" in faults(probe)


def test_bgra8_and_bgr8_give_the_masks_of_rgb8(segmented, frame, frozen):
    for second, (code, encoding) in enumerate([(cv2.COLOR_RGB2BGRA, "bgra8"), (cv2.COLOR_RGB2BGR, "bgr8")], 1):
        colour, *rest = stamped(frame, second)
        swapped = image_message(colour.header, cv2.cvtColor(frame.rgb, code), encoding)
        assert same_masks(segmented(swapped, *rest), frozen, decode_frame(colour, *rest))


def test_depth_at_720p_with_colour_at_1080p(segmented, frozen):
    frame, _ = generate((1234, 1), (640, 360), "table", 5)
    depth = cv2.resize(frame.depth, (1920, 1080), interpolation=cv2.INTER_NEAREST)
    large = replace(
        frame, rgb=cv2.resize(frame.rgb, (1920, 1080)), depth=depth, intrinsics=frame.intrinsics.scaled(3, 3)
    )
    colour, _, info = stamped(large, 1)
    smaller = image_message(colour.header, frame.millimetres().repeat(2, 0).repeat(2, 1), "16UC1")
    assert (
        score(decode_depth(segmented(colour, smaller, info)), frozen.segment(large, aside=True).labels)["overlap_f"]
        > 95
    )


def test_nan_depth_is_missing_depth(segmented, frame, frozen):
    colour, depth, info = stamped(frame, 1)
    clean = decode_frame(colour, depth, info)
    depth = image_message(colour.header, np.where(clean.depth > 0, clean.depth, np.float32("nan")), "32FC1")
    assert not clean.depth.all() and same_masks(segmented(colour, depth, info), frozen, clean)


def test_a_viewer_of_the_3d_outputs_that_stalls_holds_nothing_up(probe, segmented, frame):
    viewer = probe.run(sys.executable, "-c", STALLING_VIEWER, "--ros-args", "-r", f"__ns:={probe.namespace}")
    seconds = iter(range(1, 10_000))
    probe.wait(
        lambda: segmented(*stamped(frame, next(seconds))) and "~/cloud" in probe.log and "~/overlay" in probe.log
    )
    viewer.send_signal(signal.SIGSTOP)
    try:  # more than its queues and the shared memory hold
        assert all(segmented(*stamped(frame, next(seconds))).width == 640 for _ in range(40))
    finally:
        viewer.kill()


def test_a_larger_image_takes_no_more_of_the_devices_memory(frozen):
    areas = [np.prod(frozen.network.working_shape(shape)) for shape in ((480, 640), (720, 1280), (4096, 4096))]
    assert max(areas) < 1.1 * areas[0]


def test_torch_in_a_virtual_environment_beside_a_broken_cv_bridge(probe, frame, tmp_path, monkeypatch):
    """`ros2 run` starts this script. colcon's own would name the system's Python, which has no torch."""
    (tmp_path / "cv_bridge.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    arrays = probe.record(InstanceArray, "ftea/instances")
    probe.run(ROOT / "scripts/segmenter", "--ros-args", "-r", f"__ns:={probe.namespace}")
    assert answer(probe, probe.camera(), stamped(frame, 1), arrays).instances


def test_a_robot_with_no_base_link_gets_results_in_the_cameras_frame(probe, frame):
    arrays = probe.record(InstanceArray, "ftea/instances")
    probe.start()
    found = answer(probe, probe.camera(), stamped(frame, 1), arrays)
    assert found.header.frame_id == "optical" and found.instances[0].centroid.z > 0


@pytest.mark.parametrize(("threads", "most"), [(0, max(1, usable_cores() // 2)), (1, 1)])
def test_the_network_leaves_cores_to_the_arm(probe, frame, monkeypatch, threads, most):
    labels, node, used = probe.record(Image, "ftea/labels"), probe.start(threads=threads), {}
    for name in ("segment", "adapt"):

        def counting(*arguments, name=name, call=getattr(node.segmenter, name), **options):  # noqa: B008
            used[name] = torch.get_num_threads()
            return call(*arguments, **options)

        monkeypatch.setattr(node.segmenter, name, counting)
    answer(probe, probe.camera(), stamped(frame, 1), labels)
    assert probe.wait(lambda: used.get("adapt")) == 1 and used["segment"] <= most


def test_each_objects_image_and_depth_and_the_table_are_offered(probe, frame):
    probe.start()
    colour, depth, info = stamped(frame, 1)
    reply = probe.call(Segment, "segment", color=colour, depth=depth, camera_info=info, id=1)
    mask, middle = decode_depth(reply.labels) == 1, reply.instances.instances[0].centroid
    assert np.array_equal(decode_colour(reply.color)[mask], frame.rgb[mask])
    assert 0.8 < reply.object_cloud.width / np.count_nonzero(decode_depth(reply.depth)[mask]) <= 1
    assert 0 < reply.instances.support_plane @ (middle.x, middle.y, middle.z, 1) < 0.3


def test_all_inputs_publish_but_their_stamps_never_meet(probe, frame):
    probe.record(DiagnosticArray, "/diagnostics")
    probe.start()
    publish, (colour, _, info), depth = probe.camera(), stamped(shrunk(frame), 1), stamped(shrunk(frame), 3)[1]
    assert probe.wait(lambda: publish(colour, depth, info) or time.sleep(0.02) or "2000 ms apart" in faults(probe))


def test_a_best_effort_camera_that_starts_later_is_heard(probe, frame):
    labels = probe.record(Image, "ftea/labels")
    probe.start()
    assert answer(probe, probe.camera(qos_profile_sensor_data), stamped(shrunk(frame), 1), labels).width == 160


def test_compressed_depth_is_decoded_in_python(probe, frame, frozen):
    labels, raw = probe.record(Image, "ftea/labels"), stamped(frame, 1)
    probe.start(adapt="off", color_transport="compressed", depth_transport="compressedDepth")
    messages = [
        CompressedImage(
            header=raw[0].header, format=form, data=array.array("B", lead + cv2.imencode(".png", pixels)[1].tobytes())
        )
        for form, lead, pixels in [
            ("rgb8; png compressed bgr8", b"", frame.rgb[..., ::-1]),
            ("16UC1; compressedDepth", bytes(12), frame.millimetres()),
        ]
    ]
    topics = "color/image_raw/compressed", "depth/image_raw/compressedDepth"
    publish = probe.camera(inputs={**dict.fromkeys(topics, CompressedImage), "color/camera_info": CameraInfo})
    assert same_masks(answer(probe, publish, (*messages, raw[2]), labels), frozen, decode_frame(*raw))


def test_markers_never_blink_and_agree_with_the_cloud(probe, frame):
    clouds, arrays = probe.record(PointCloud2, "ftea/cloud"), probe.record(InstanceArray, "ftea/instances")
    markers = probe.record(MarkerArray, "ftea/markers")
    probe.start()
    publish, messages = probe.camera(), stamped(frame, 1)
    cloud, found = (answer(probe, publish, messages, received) for received in (clouds, arrays))
    first, *shown = probe.wait(lambda: publish(*messages) or time.sleep(0.05) or markers)[0].markers
    points, boxes = (
        np.frombuffer(cloud.data, POINT),
        {marker.id: marker for marker in shown if marker.type == Marker.CUBE},
    )
    assert cloud.header.frame_id == "optical" and len(points) == cloud.width
    assert first.action == Marker.DELETEALL and {(m.lifetime.sec, m.lifetime.nanosec) for m in shown} == {(0, 0)}
    assert boxes.keys() == {instance.id for instance in found.instances if instance.valid_depth}
    for instance in (instance for instance in found.instances if instance.valid_depth > 0.5):
        own, centroid = points[points["label"] == instance.id], instance.centroid
        assert np.median(own["z"]) == pytest.approx(centroid.z, abs=0.03)
        assert tuple(int(own["rgb"][0]).to_bytes(3, "big")) == id_colour(instance.id)
        assert round(255 * boxes[instance.id].color.g) == id_colour(instance.id)[1]
        assert -0.01 < found.support_plane @ (centroid.x, centroid.y, centroid.z, 1) < 0.45
