import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from pycocotools.coco import COCO
from rosbags.highlevel import AnyReader

from ftea_ros.outputs.bags import DEFINITIONS, write_sequence
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.sources.folders import list_frames

ALL = "--bag", "--video", "--coco", "--npz"


def labels_in(out):
    return [cv2.imread(str(path), -1) for path in sorted(out.glob("labels/*.png"))]


def test_a_bag_gives_the_folders_masks_and_each_export_reads_back_with_its_own_library(ftea, folder, bag, tmp_path):
    out = tmp_path / "out"
    assert ftea("segment", folder, "--out", out, *ALL)[0] == 0
    labels, frames = labels_in(out), [each.frame() for each in list_frames(folder)]
    assert ftea("segment", bag, "--out", out, *ALL, "--overwrite")[0] == 0
    assert np.array_equal(labels_in(out), labels) and len(labels) == 3

    for path, frame, expected in zip(sorted(out.glob("npz/*")), frames, labels, strict=True):
        with np.load(path) as arrays:
            assert np.array_equal(arrays["segmap"], expected) and np.array_equal(arrays["rgb"], frame.rgb)
            assert np.array_equal(arrays["depth"], frame.depth) and arrays["K"][1, 2] == frame.intrinsics.cy

    coco = COCO(out / "coco.json")
    for image, expected in zip(coco.imgs.values(), labels, strict=True):
        masks = [coco.annToMask(each) * np.uint16(each["track_id"]) for each in coco.imgToAnns[image["id"]]]
        assert np.array_equal(sum(masks), expected) and (out / image["file_name"]).is_file()

    video = cv2.VideoCapture(str(out / "overlay.mp4"))
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (30, 3)
    assert cv2.PSNR(video.read()[1][..., ::-1].copy(), draw_overlay(frames[0].rgb, labels[0])) > 25

    with (out / "results/results.mcap").open("rb") as file:
        schemas = {schema.name: schema.data for schema in make_reader(file).get_summary().schemas.values()}
    assert b"MSG: ftea_ros/OrientedBox" in schemas["ftea_ros/msg/InstanceArray"]
    with AnyReader([out / "results"]) as reader:  # with no types but the bag's own
        last = {each.topic: (reader.deserialize(raw, each.msgtype), raw) for each, _, raw in reader.messages()}
    ids = np.unique(labels[-1])[1:].tolist()
    assert np.array_equal(last["/ftea/labels"][0].data.view(np.uint16), labels[-1].ravel())
    assert sorted(each.id for each in last["/ftea/instances"][0].instances) == ids

    serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
    from visualization_msgs.msg import MarkerArray

    from ftea_ros.msg import InstanceArray

    assert len(serialization.deserialize_message(last["/ftea/instances"][1], InstanceArray).instances) == len(ids)
    markers = serialization.deserialize_message(last["/ftea/markers"][1], MarkerArray).markers
    assert {marker.id for marker in markers if marker.ns} <= set(ids) and markers[-1].pose.orientation.w == 1


def test_the_packages_definitions_are_those_of_msg():
    originals = Path(__file__).parents[2] / "msg"
    assert [path.read_text() == (originals / path.name).read_text() for path in DEFINITIONS.iterdir()] == [True] * 3


@pytest.mark.parametrize("command", ["segment", "eval"])
def test_ctrl_c_keeps_what_is_finished(scenes, tmp_path, command):
    small = [(frame, truth) for frame, truth in scenes[:4]]
    write_sequence(tmp_path / "bag", small * 40)
    out, extras = tmp_path / "out", ALL if command == "segment" else ()
    arguments = [sys.executable, "-m", "ftea_ros", command, tmp_path / "bag", "--out", out, *extras]
    with subprocess.Popen(arguments) as process:
        while not (out.exists() and (command == "eval" or len(labels_in(out)) > 1)):
            assert process.poll() is None
            time.sleep(0.3)
        time.sleep(3 if command == "eval" else 0)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    if command == "eval":
        (source,) = json.loads((out / "metrics.json").read_text())["sources"]
        assert source["error"] == "Interrupted." and 0 < len(source["frames"]["off"]) == len(
            source["frames"]["continual"]
        )
        return
    with AnyReader([out / "results"]) as reader:
        counts = reader.topics["/ftea/labels"].msgcount, len(COCO(out / "coco.json").imgs), len(labels_in(out))
    assert set(counts) == {len((out / "instances.jsonl").read_text().splitlines())} and counts[0] < 160
