import re
import runpy
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import score
from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.cloud import POINT
from ftea_ros.outputs.messages import Messages
from ftea_ros.ros.messages import image_message, make
from ftea_ros.sources.images import decode_depth
from ftea_ros.srv import Segment
from ftea_ros.synthetic.sequences import FINGERS, pick

from .helpers import answer, faults, shrunk, stamped

EXAMPLES = Path(__file__).parents[2] / "examples"
INPUTS = {"color/image_raw": Image, "depth/image_raw": Image, "color/camera_info": CameraInfo, "ignore_mask": Image}
needs_tf2 = pytest.mark.skipif(not find_spec("tf2_ros"), reason="needs tf2, which PyPI's ROS 2 lacks")


def xyz(point):
    return np.array([point.x, point.y, point.z])


def broadcaster(probe):
    from tf2_ros import TransformBroadcaster

    sender = TransformBroadcaster(probe.node)
    probe.wait(sender.pub_tf.get_subscription_count)

    def send(header, pose):
        moved = make(
            "geometry_msgs/Transform",
            translation=make("geometry_msgs/Vector3", **dict(zip("xyz", pose[:3, 3].tolist(), strict=True))),
            rotation=make(
                "geometry_msgs/Quaternion",
                **dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat().tolist(), strict=True)),
            ),
        )
        base = make("std_msgs/Header", stamp=header.stamp, frame_id="base")
        sender.sendTransform(
            make("geometry_msgs/TransformStamped", header=base, child_frame_id="optical", transform=moved)
        )

    return send


@pytest.mark.parametrize("tf2", [False, pytest.param(True, marks=needs_tf2)])
def test_a_pick_with_a_wrist_camera(probe, tf2):
    """Without tf2 the node works in the camera's frame, and this test moves its centroids to the fixed one."""
    labels, arrays = probe.record(Image, "ftea/labels"), probe.record(InstanceArray, "ftea/instances")
    node = probe.start(use_ignore_topic=True, adapt_budget=1.0, target_frame="base" * tf2)
    publish, send_pose = probe.camera(inputs=INPUTS), broadcaster(probe) if tf2 else lambda *_: None
    ids, centroids, scores = set(), [], []
    for second, (frame, truth) in enumerate(pick(0, size=(320, 240)), 1):
        messages, own = stamped(frame, second), truth == FINGERS
        mask = cv2.dilate(own.view(np.uint8) * np.uint8(255), np.ones((3, 3), np.uint8))
        send_pose(messages[0].header, frame.pose)
        steps = node.segmenter.status.steps
        found = decode_depth(
            answer(probe, publish, (*messages, image_message(messages[0].header, mask, "mono8")), labels)
        )
        array = probe.wait(lambda s=second: next((each for each in arrays if each.header.stamp.sec == s), None))
        assert own.any() and not found[own].any() and array.header.frame_id == ("base" if tf2 else "optical")
        if (frame.depth > 0).mean() > 0.5:  # learning gives way on a busy host, so the arm waits for it
            probe.wait(lambda before=steps: node.segmenter.status.steps > before)
        target = truth == 1
        ids.add(id_ := np.bincount(found[target]).argmax())
        scores.append(score(found, truth * ~own)["overlap_f"])
        hidden = cv2.dilate(np.pad(mask[1:-1, 1:-1], 1, constant_values=1), np.ones((3, 3), np.uint8))[target].any()
        if id_ and not hidden and (frame.depth[target] > 0).mean() > 0.8:
            centroid = xyz(next(each for each in array.instances if each.id == id_).centroid)
            centroids.append(centroid if tf2 else (frame.pose @ (*centroid, 1))[:3])
    assert len(ids) == 1 and 0 not in ids and node.segmenter.status.steps > 40
    assert len(centroids) > 10 and np.linalg.norm(centroids - centroids[0], axis=1).max() < 0.02
    assert np.mean(scores[-5:]) > np.mean(scores[:5]) - 0.5


@needs_tf2
def test_a_missing_transform_is_named_and_an_old_one_never_used(probe, frame):
    arrays = probe.record(InstanceArray, "ftea/instances")
    probe.record(DiagnosticArray, "/diagnostics")
    probe.start(target_frame="base")
    publish, messages = probe.camera(), stamped(shrunk(frame), 2)
    broadcaster(probe)(stamped(frame, 1)[0].header, np.eye(4))
    probe.wait(lambda: publish(*messages) or time.sleep(0.05) or "from 'optical' to 'base'" in faults(probe))
    assert not arrays


def test_a_frame_waits_for_its_ignore_mask_and_the_node_says_so(probe, frame):
    labels = probe.record(Image, "ftea/labels")
    probe.record(DiagnosticArray, "/diagnostics")
    probe.start(use_ignore_topic=True)
    publish, messages = probe.camera(inputs=INPUTS), stamped(shrunk(frame), 2)
    old = image_message(stamped(frame, 1)[0].header, np.zeros((120, 160), np.uint8), "mono8")
    probe.wait(lambda: publish(*messages, old) or time.sleep(0.05) or "ignore_mask has no mask" in faults(probe))
    assert not labels


def test_an_ignore_file_and_a_workspace_that_changes_while_the_node_runs(probe, frame, tmp_path):
    cv2.imwrite(str(tmp_path / "hand.jpg"), np.pad(np.full((240, 160, 3), 255, np.uint8), ((0, 0), (160, 0), (0, 0))))
    labels, node = probe.record(Image, "ftea/labels"), probe.start(ignore_file=str(tmp_path / "hand.jpg"))
    found = decode_depth(answer(probe, publish := probe.camera(), stamped(frame, 1), labels))
    assert found[:, :320].any() and not found[:, 320:].any()
    bad, good = node.set_parameters([Parameter("workspace", value=box) for box in ([1.0] * 6, [5, 5, 5, 6, 6, 6])])
    assert "least x y z" in bad.reason and good.successful
    assert not decode_depth(answer(probe, publish, stamped(frame, 2), labels)).any()


def test_on_demand_the_node_listens_only_during_a_call_and_gives_a_planner_its_points(probe, scenes, tmp_path):
    from ftea_ros.outputs.folders import write_frame

    write_frame(tmp_path / "still", "0", *scenes[1])
    probe.ftea("play", tmp_path / "still", "--loop", "--no-wait")
    probe.wait(lambda: probe.node.count_publishers("color/image_raw"))
    labels, node = probe.record(Image, "ftea/labels"), probe.start(on_demand=True)
    assert not any("image_raw" in each.topic_name for each in node.subscriptions)
    asked = probe.node.get_clock().now().nanoseconds
    first = probe.call(Segment, "segment", timeout=30.0)
    assert first.success and first.labels.header.stamp.sec * 10**9 + first.labels.header.stamp.nanosec > asked
    chosen = max(first.instances.instances, key=lambda each: each.area)
    second = probe.call(Segment, "segment", id=chosen.id, timeout=30.0)
    own, rest = (np.frombuffer(cloud.data, POINT) for cloud in (second.object_cloud, second.scene_cloud))
    assert set(own["label"]) == {chosen.id} and len(own) + len(rest) == np.count_nonzero(decode_depth(second.depth))
    assert [own[axis].mean() for axis in "xyz"] == pytest.approx(xyz(chosen.centroid), abs=0.005)
    assert "No object has the id 999" in probe.call(Segment, "segment", id=999, timeout=30.0).message
    assert not any("image_raw" in each.topic_name for each in node.subscriptions) and len(labels) <= 6
    probe.run(sys.executable, EXAMPLES / "segment_client.py", "--ros-args", "-r", f"__ns:={probe.namespace}")
    assert probe.wait(lambda: re.search(r"\d{3,} points on the object and \d{4,} around it", probe.log))


def test_a_rate_cap_holds_frames_back_but_not_a_call(probe, scene_folder):
    labels = probe.record(Image, "ftea/labels")
    probe.start(max_rate=0.001)
    probe.ftea("play", scene_folder, "--loop", "--rate", "20")
    probe.wait(lambda: labels)
    colours = probe.record(Image, "color/image_raw")
    probe.wait(lambda: len(colours) > 20)
    assert len(labels) == 1
    stamp = probe.call(Segment, "segment", timeout=30.0).labels.header.stamp
    assert (stamp.sec, stamp.nanosec) >= (colours[19].header.stamp.sec, colours[19].header.stamp.nanosec)


def test_the_moveit_examples_boxes_stand_on_the_table_and_hold_their_objects():
    standing_box, (frame, truth) = runpy.run_path(f"{EXAMPLES}/moveit_boxes.py")["standing_box"], next(pick(0))
    frame = replace(frame, ignore=truth == FINGERS)
    found = Messages(make, stamped(frame, 1)[0].header, frame, Segmenter().segment(frame), "base").instances
    for instance in found.instances:
        pose, size = standing_box(instance.oriented_box, found.support_plane)
        assert pose.position.z - size[2] / 2 == pytest.approx(0, abs=0.01)
        assert instance.centroid.z < size[2] and np.linalg.norm(xyz(pose.position) - xyz(instance.centroid)) < max(size)
    assert len(found.instances) >= 2
