import signal
import time

import numpy as np
import pytest
import torch

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.msg import AdaptationStatus, InstanceArray
from ftea_ros.network.weights import load_network
from ftea_ros.sources.folders import list_frames
from ftea_ros.sources.images import decode_colour, decode_depth, decode_frame

from .helpers import answer, faults, stamped


def test_a_player_in_another_process_gets_good_masks_and_only_batchnorm_learns(probe, scene_folder, scenes):
    node = probe.start()
    labels, colours = probe.record(Image, "ftea/labels"), probe.record(Image, "color/image_raw")
    statuses = probe.record(AdaptationStatus, "ftea/adaptation")
    probe.ftea("play", scene_folder, "--loop", "--rate", "8")
    probe.wait(lambda: len(labels) >= 24 and statuses[-1].steps >= 3)
    node.trigger_deactivate()
    learned = node.segmenter.network

    truths = {frame.rgb.tobytes(): truth for frame, truth in scenes}
    by_stamp = {str(colour.header): truths[bytes(colour.data)] for colour in colours}
    scores = [score(decode_depth(each), by_stamp[str(each.header)]) for each in labels if str(each.header) in by_stamp]
    # The median, because which frames a busy machine passes over varies, and one scene is far harder than the rest.
    overlap, boundary = np.median([(each["overlap_f"], each["boundary_f"]) for each in scores], axis=0)
    assert len(scores) >= 12 and overlap > 88.6 and boundary > 71.7
    source, norms = (
        load_network().state_dict(),
        {n for n, m in learned.named_modules() if type(m) is torch.nn.BatchNorm2d},
    )
    moved = {key for key, value in learned.state_dict().items() if not torch.equal(value.cpu(), source[key])}
    assert {key.rpartition(".")[2] for key in moved} == {"weight", "bias", "running_mean", "running_var"}
    assert {key.rpartition(".")[0] for key in moved} <= norms


def test_real_frames_over_dds_beat_published_ftea(probe, shared):
    labels = probe.record(Image, "ftea/labels")
    probe.ftea("node")
    probe.wait(lambda: probe.node.count_subscribers("color/image_raw"))
    colours = probe.record(Image, "color/image_raw")
    player = probe.ftea("play", shared / "data/osd", "--rate", "6")
    probe.wait(lambda: player.poll() == 0)
    truths = {(frame := each.frame()).rgb.tobytes(): each.labels(frame) for each in list_frames(shared / "data/osd")}
    by_stamp = {str(colour.header): truths[bytes(colour.data)] for colour in colours}
    scores = [score(decode_depth(each), by_stamp[str(each.header)]) for each in labels if str(each.header) in by_stamp]
    means = average(scores)
    assert len(scores) > 20  # this probe may be discovered a few seconds after the node
    assert means["overlap_f"] > 88.6 and means["boundary_f"] > 71.7 and means["f75"] > 87.3


def test_the_topics_say_what_the_api_does_and_ctrl_c_is_clean(probe, frame):
    labels, overlays = probe.record(Image, "ftea/labels"), probe.record(Image, "ftea/overlay")
    arrays, statuses = probe.record(InstanceArray, "ftea/instances"), probe.record(AdaptationStatus, "ftea/adaptation")
    node, messages = probe.ftea("node", adapt="off", precision="float32"), stamped(frame, 5)
    publish = probe.camera()
    image, array, overlay, status = (
        answer(probe, publish, messages, each) for each in (labels, arrays, overlays, statuses)
    )
    expected = Segmenter(precision="float32").segment(decode_frame(*messages))
    assert image.encoding == "mono16" and (decode_depth(image) == expected.labels).mean() > 0.9999
    for sent, instance in zip(array.instances, expected.instances, strict=True):
        assert (sent.id, sent.box.x_offset, sent.box.y_offset + sent.box.height) == (instance.id, *instance.box[::3])
        assert (sent.centroid.x, sent.centroid.y, sent.centroid.z) == pytest.approx(instance.centroid, abs=1e-3)
        assert sent.oriented_box.size.x == pytest.approx(instance.oriented_box.size[0], abs=1e-3)
    assert (decode_colour(overlay) != frame.rgb).any(2)[expected.labels > 0].mean() > 0.99
    assert (status.recipe, status.state, status.steps) == ("off", "off", 0)
    node.send_signal(signal.SIGINT)
    assert node.wait(15) == 0 and "Traceback" not in probe.log


def test_bad_frames_are_named_and_the_node_goes_on(probe, frame):
    labels, arrays = probe.record(Image, "ftea/labels"), probe.record(InstanceArray, "ftea/instances")
    probe.record(DiagnosticArray, "/diagnostics")
    probe.ftea("node")
    probe.wait(lambda: "depth/image_raw has no publisher" in faults(probe))
    publish = probe.camera()
    for second, (index, field, value, cause) in enumerate(
        [(0, "height", 481, "truncated"), (1, "encoding", "8UC1", "'8UC1'"), (2, "k", np.zeros(9), "fx=0")], 1
    ):
        messages = stamped(frame, second)
        setattr(messages[index], field, value)
        probe.wait(
            lambda m=messages, c=cause: publish(*m) or time.sleep(0.1) or (c in faults(probe) and c in probe.log)
        )
    assert not labels
    blank = stamped(type(frame)(frame.rgb * 0, frame.depth * 0, frame.intrinsics), 8)
    assert answer(probe, publish, blank, arrays).instances == []
    assert answer(probe, publish, stamped(frame, 9), arrays).instances


def test_a_flood_of_frames_is_not_queued(probe, frame):
    labels = probe.record(Image, "ftea/labels")
    probe.start(refine=True)
    publish = probe.camera()
    answer(probe, publish, stamped(frame, 1), labels)
    for messages in [stamped(frame, second) for second in range(2, 62)]:
        publish(*messages)
    answer(probe, publish, stamped(frame, 62), labels)
    seconds = [message.header.stamp.sec for message in labels]
    assert seconds == sorted(seconds) and len(seconds) < 30


def test_lifecycle_parameters_and_services(probe, scenes, tmp_path):
    def change(*transitions):
        return [probe.call(ChangeState, "change_state", transition=Transition(label=t)).success for t in transitions]

    def set_(name, value):
        return probe.call(
            SetParameters, "set_parameters", parameters=[Parameter(name, value=value).to_parameter_msg()]
        ).results[0]

    labels, statuses = probe.record(Image, "ftea/labels"), probe.record(AdaptationStatus, "ftea/adaptation")
    probe.ftea("node", autostart=False, weights="absent.pth", state_file=tmp_path / "state")
    assert change("configure") == [False] and "no weights file at absent.pth" in probe.log
    assert "no recipe" in set_("adapt", "sometimes").reason and "from 0.01 to 1" in set_("adapt_budget", 2).reason
    assert set_("weights", "").successful and change("configure", "activate") == [True, True]
    assert not set_("device", "cpu").successful and set_("adapt_budget", 1).successful
    publish = probe.camera()
    answer(probe, publish, stamped(scenes[0][0], 1), labels)
    probe.wait(lambda: statuses and statuses[-1].steps == 1)

    assert probe.call(SetBool, "set_adaptation", data=False).success
    answer(probe, publish, stamped(scenes[1][0], 2), labels)
    assert probe.call(Trigger, "save_adaptation").success and probe.call(Trigger, "reset_adaptation").success
    probe.wait(lambda: (statuses[-1].state, statuses[-1].steps, statuses[-1].resets) == ("paused", 0, 1))
    assert probe.call(Trigger, "load_adaptation").success
    probe.wait(lambda: (statuses[-1].state, statuses[-1].steps) == ("paused", 1))
    assert all(change("deactivate", "cleanup", "configure", "activate"))
    probe.wait(lambda: (statuses[-1].steps, statuses[-1].resets) == (1, 0))
    assert answer(probe, publish, stamped(scenes[2][0], 3), labels).height == 480


def test_a_node_that_cannot_start_says_why_and_exits(probe):
    assert probe.ftea("node", adapt="sometimes").wait(60) == 1
    assert "no recipe 'sometimes'" in probe.log and "Traceback" not in probe.log


def test_a_rollback_is_a_warning_in_diagnostics(probe, frame):
    labels, arrays = probe.record(Image, "ftea/labels"), probe.record(DiagnosticArray, "/diagnostics")
    probe.start(adapt="continual,learning_rate=1e5")
    answer(probe, probe.camera(), stamped(frame, 1), labels)
    warning = probe.wait(lambda: next((s for a in arrays for s in a.status if s.level == s.WARN), None))
    assert warning.name.endswith("adaptation") and "lower learning_rate" in warning.message
