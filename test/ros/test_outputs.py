import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import Image

from ftea_ros.sources.images import decode_depth, decode_frame
from ftea_ros.srv import Segment

from .helpers import answer, stamped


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
