import time

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Header

from ftea_ros import Frame
from ftea_ros.evaluation.metrics import score
from ftea_ros.ros.messages import camera_messages
from ftea_ros.sources.images import decode_depth


def stamped(frame, second):
    header = Header(frame_id="optical")
    header.stamp.sec = second
    return camera_messages(header, frame)


def answer(probe, publish, messages, received):
    """Send a frame, again and again as a camera would, until something with its stamp comes back."""
    due = 0

    def arrived():
        nonlocal due
        if time.monotonic() > due:
            publish(*messages)
            due = time.monotonic() + 1
        return next((message for message in received if message.header == messages[0].header), None)

    return probe.wait(arrived)


def faults(probe):
    statuses = [status for array in probe.received["/diagnostics"] for status in array.status]
    return " ".join(s.message for s in statuses if s.level == DiagnosticStatus.ERROR and probe.namespace in s.name)


def shrunk(frame, step=4):
    return Frame(frame.rgb[::step, ::step], frame.depth[::step, ::step], frame.intrinsics.scaled(1 / step, 1 / step))


def same_masks(message, frozen, clean):
    return score(decode_depth(message), frozen.segment(clean, aside=True).labels)["overlap_f"] > 99.9
