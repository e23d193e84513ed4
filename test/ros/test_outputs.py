import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.cloud import POINT
from ftea_ros.outputs.overlay import id_colour
from ftea_ros.sources.images import decode_depth, decode_frame
from ftea_ros.srv import Segment

from .helpers import answer, stamped


def test_cloud_and_markers_agree_with_the_instances_and_never_blink(probe, frame):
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


def test_consumers_of_the_ucn_node_get_its_topics(probe, frame):
    labels, numbered = probe.record(Image, "ftea/labels"), probe.record(Image, "seg_label_refined")
    probe.start(ucn_topics=True)
    publish = probe.camera()
    ours, theirs = (answer(probe, publish, stamped(frame, 1), received) for received in (labels, numbered))
    assert theirs.encoding == "mono8" and np.array_equal(np.reshape(theirs.data, (480, 640)), decode_depth(ours))


def test_the_service_segments_images_in_the_request(probe, frame, frozen):
    probe.start()
    colour, depth, info = stamped(frame, 4)
    reply = probe.call(Segment, "segment", color=colour, depth=depth, camera_info=info)
    used = decode_frame(reply.color, reply.depth, reply.camera_info)
    assert reply.success and reply.labels.header == colour.header and np.array_equal(used.rgb, frame.rgb)
    assert np.array_equal(decode_depth(reply.labels), frozen.segment(used, aside=True).labels)
    refusal = probe.call(Segment, "segment", color=colour, depth=depth)
    assert not refusal.success and "fx=0" in refusal.message


def test_the_service_waits_for_a_fresh_frame_or_says_why_none_came(probe, frame):
    labels = probe.record(Image, "ftea/labels")
    probe.start()
    publish = probe.camera()
    answer(probe, publish, stamped(frame, 1), labels)
    assert "color/image_raw is silent" in probe.call(Segment, "segment", timeout=4.0).message
    probe.node.create_timer(0.2, lambda: publish(*stamped(frame, 2)))
    reply = probe.call(Segment, "segment", timeout=30.0)
    assert reply.success and reply.color.header.stamp.sec == 2 and reply.instances.instances
