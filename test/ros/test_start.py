import re
import shutil
import subprocess
import sys
from dataclasses import asdict, fields
from pathlib import Path

import cv2
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from ftea_ros.adaptation.status import Status
from ftea_ros.msg import AdaptationStatus, InstanceArray
from ftea_ros.ros.parameters import Settings
from ftea_ros.ros.workers import Slot

ROOT = Path(__file__).parents[2]


def test_the_config_file_and_the_docs_list_every_parameter():
    assert yaml.safe_load((ROOT / "config/ftea.yaml").read_text())["/**"]["ros__parameters"] == asdict(Settings())
    page = (ROOT / "docs/node.md").read_text()
    assert [setting.name for setting in fields(Settings) if f"| `{setting.name}` |" not in page] == []


def test_the_message_carries_the_whole_status():
    assert {field.name for field in fields(Status)} <= set(AdaptationStatus.get_fields_and_field_types())


def test_a_slot_keeps_only_the_newest():
    slot = Slot()
    assert [slot.put("old"), slot.put("new"), slot.take()] == [False, True, "new"]
    slot.close()
    assert slot.take() is None


def test_the_demo_shows_progress_and_saves_a_picture(tmp_path):
    command = [sys.executable, "-m", "ftea_ros", "demo", "--seconds", "2"]
    output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True, timeout=200).stdout
    assert re.search(r"Hz.*[1-9]\d* objects.*continual", output)
    assert cv2.imread(str(tmp_path / "ftea-demo.png")).shape == (480, 640, 3)


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2 launch, which PyPI's ROS 2 lacks")
def test_ros2_launch_starts_the_node_on_other_topics(probe, scene_folder):
    arrays, statuses = probe.record(InstanceArray, "ftea/instances"), probe.record(AdaptationStatus, "ftea/adaptation")
    arguments = f"namespace:={probe.namespace}", "adapt:=off", "color:=rgb/image"
    probe.run("ros2", "launch", "--noninteractive", "ftea_ros", "ftea.launch.py", *arguments)
    probe.ftea("play", scene_folder, "--loop", "--ros-args", "-r", "color/image_raw:=rgb/image")
    probe.wait(lambda: arrays and statuses)
    assert arrays[0].instances and statuses[0].recipe == "off"
