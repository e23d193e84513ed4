import json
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
from ftea_ros.outputs.bags import write_sequence
from ftea_ros.ros.doctor import candidates
from ftea_ros.ros.outputs import ALWAYS, UCN, WHILE_SUBSCRIBED
from ftea_ros.ros.profiles import FAST_DDS, dds_environment
from ftea_ros.ros.settings import Settings
from ftea_ros.ros.workers import Slot
from ftea_ros.sources.cameras import PRESETS

AS_OAK = "-r", "color/image_raw:=oak/rgb/image_raw", "-r", "depth/image_raw:=oak/stereo/image_raw"
ROOT = Path(__file__).parents[2]


def test_the_config_file_and_the_docs_list_every_parameter():
    defaults = {name: list(value) if type(value) is tuple else value for name, value in asdict(Settings()).items()}
    assert yaml.safe_load((ROOT / "config/ftea.yaml").read_text())["/**"]["ros__parameters"] == defaults
    page = (ROOT / "docs/node.md").read_text()
    assert [setting.name for setting in fields(Settings) if f"| `{setting.name}` |" not in page] == []
    assert [topic for topic in ALWAYS | WHILE_SUBSCRIBED | UCN if f"`{topic}`" not in page] == []


def test_the_launch_files_import_nothing_that_ros_itself_lacks():
    ours = {line for path in ROOT.glob("launch/*.py") for line in re.findall("from ftea_ros.*", path.read_text())}
    code = ";".join([*ours, "import sys", "sys.exit(str({'torch', 'cv2', 'scipy'} & set(sys.modules) or '') or 0)"])
    assert len(ours) > 2 and subprocess.run([sys.executable, "-c", code]).returncode == 0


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
def test_ros2_launch_starts_the_node_on_a_presets_topics(probe, scene_folder):
    arrays, statuses = probe.record(InstanceArray, "ftea/instances"), probe.record(AdaptationStatus, "ftea/adaptation")
    arguments = (
        f"namespace:={probe.namespace}",
        "adapt:=off",
        "workspace:=[-9.0, -9.0, -9.0, 9.0, 9.0, 9.0]",
        "adapt_budget:=1",
        "camera:=depthai",
        f"camera_namespace:={probe.namespace}/oak",
    )
    probe.run("ros2", "launch", "--noninteractive", "ftea_ros", "ftea.launch.py", *arguments)
    probe.ftea("play", scene_folder, "--loop", "--ros-args", *AS_OAK)
    probe.wait(lambda: arrays and statuses)
    assert arrays[0].instances and statuses[0].recipe == "off"


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2 launch, which PyPI's ROS 2 lacks")
def test_ros2_launch_replays_a_bag_on_simulated_time_and_ends(probe, scenes, tmp_path):
    write_sequence(tmp_path / "bag", scenes * 4)
    arrays, statuses = probe.record(InstanceArray, "ftea/instances"), probe.record(AdaptationStatus, "ftea/adaptation")
    arguments = f"namespace:={probe.namespace}", f"bag:={tmp_path / 'bag'}", "rate:=10"
    launch = probe.run("ros2", "launch", "--noninteractive", "ftea_ros", "replay.launch.py", *arguments)
    probe.wait(lambda: launch.poll() is not None, 120)
    assert launch.returncode == 0 and len(arrays) > 5, probe.log
    assert {message.header.stamp.sec for message in arrays + statuses} <= {0, 1, 2}


def test_eval_live_scores_what_the_node_published(scenes, tmp_path):
    write_sequence(tmp_path / "bag", [scene for scene in scenes[:3] for _ in range(10)])
    options = "--live", "--adapt", "continual", "--refine", "--out", tmp_path
    subprocess.run([sys.executable, "-m", "ftea_ros", "eval", tmp_path / "bag", *options], check=True, timeout=200)
    (source,) = json.loads((tmp_path / "metrics.json").read_text())["sources"]
    summary, rows = source["summary"]["continual"], source["frames"]["continual"]
    assert len(rows) == 30 and summary["dropped"] == sum("latency_ms" not in row for row in rows) < 30
    assert max(row["scores"]["overlap_f"] for row in rows) > 90 and not rows[-1]["dropped"]
    assert 0 < summary["latency_p50_ms"] <= summary["latency_p99_ms"] and "dropped" in source["finding"]


def test_the_doctor_finds_a_camera_and_prints_its_launch_line(probe, scene_folder):
    assert probe.run(sys.executable, "-m", "ftea_ros", "doctor").wait(60) == 1 and "No camera" in probe.log
    probe.ftea("play", scene_folder, "--loop", "--no-wait", "--ros-args", *AS_OAK)
    probe.wait(lambda: probe.node.count_publishers("oak/rgb/image_raw"))
    assert probe.run(sys.executable, "-m", "ftea_ros", "doctor").wait(60) == 0, probe.log
    assert f"ftea.launch.py camera:=depthai camera_namespace:={probe.namespace}/oak rviz:=true" in probe.log


@pytest.mark.parametrize("name", PRESETS)
def test_the_doctor_knows_each_preset_beside_unaligned_depth(name):
    root, colour, depth, _ = PRESETS[name]
    (found,) = candidates([f"{root}/{topic}" for topic in (colour, depth, "depth/image_raw", "depth/image_rect_raw")])
    assert found.arguments == f"camera:={name}"


def test_rviz_shows_the_nodes_topics_with_their_types_and_qos(probe):
    probe.start()
    displays = yaml.safe_load((ROOT / "config/ftea.rviz").read_text())["Visualization Manager"]["Displays"]
    assert {display["Topic"]["Value"] for display in displays} == {f"ftea{topic[1:]}" for topic in WHILE_SUBSCRIBED}
    for display in displays:
        topic = display["Topic"]
        (offer,) = probe.wait(
            lambda t=topic: probe.node.get_publishers_info_by_topic(f"{probe.namespace}/{t['Value']}")
        )
        assert offer.topic_type.split("/")[-1] == display["Class"].split("/")[-1]
        qos = offer.qos_profile.reliability.name.title(), offer.qos_profile.durability.name.title()
        assert qos == (topic["Reliability Policy"], topic["Durability Policy"])


def test_our_dds_profile_yields_to_the_users_own_and_to_localhost_only(monkeypatch):
    for name in (*FAST_DDS, "ROS_LOCALHOST_ONLY"):
        monkeypatch.delenv(name, raising=False)
    assert [Path(path).name for path in dds_environment().values()] == ["fastdds.xml"]
    for name in (*FAST_DDS, "ROS_LOCALHOST_ONLY"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "1")
            assert dds_environment() == {}


def test_the_example_consumer_reads_our_images_with_cv_bridge(probe, scene_folder):
    pytest.importorskip("cv_bridge", reason="PyPI's ROS 2 has no cv_bridge")
    remaps = "-r", f"__ns:={probe.namespace}", "-r", "depth:=depth/image_raw", "-r", "camera_info:=color/camera_info"
    probe.start()
    probe.run(sys.executable, ROOT / "examples/nearest_object.py", "--ros-args", *remaps)
    probe.ftea("play", scene_folder, "--loop")
    assert probe.wait(lambda: re.search(r"object \d+ at [01]\.\d+ m has \d{3,} points", probe.log))
