"""What a node meets over weeks. The node and its cameras are processes of their own."""

import json
import re
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import Image

from ftea_ros.outputs.bags import write_sequence
from ftea_ros.ros.profiles import clogged
from ftea_ros.sources.pairing import nanoseconds

from .helpers import shrunk

ISOLATED = "unshare", "--map-root-user", "--net", "--mount"


def test_a_looping_bag_on_simulated_time_then_a_dead_camera_then_a_smaller_and_far_too_fast_one(
    probe, scenes, tmp_path
):
    write_sequence(tmp_path / "first", scenes[:8])
    write_sequence(tmp_path / "second", [(shrunk(frame, 2), truth[::2, ::2]) for frame, truth in scenes[:4]])
    labels, node = probe.record(Image, "ftea/labels"), probe.ftea("node", use_sim_time=True)
    first = probe.ftea("play", tmp_path / "first", "--loop", "--clock", "--rate", "15")
    probe.wait(lambda: sum(nanoseconds(new) < nanoseconds(old) for old, new in pairwise(labels)) >= 4)
    first.kill()
    probe.ftea("play", tmp_path / "second", "--loop", "--rate", "300", "--no-wait")
    probe.wait(lambda: sum(each.width == 320 for each in labels) >= 40)
    stamps = [nanoseconds(each) for each in labels if each.width == 320]
    assert stamps == sorted(stamps) and stamps[-1] - stamps[0] > 2 * len(stamps) * 1e9 / 300  # it passed over most
    node.send_signal(signal.SIGINT)
    assert node.wait(15) == 0 and "Traceback" not in probe.log


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_node_and_the_player_give_their_shared_memory_back(probe, scene_folder, stop):
    labels = probe.record(Image, "ftea/labels")
    processes = probe.ftea("node"), probe.ftea("play", scene_folder, "--loop", "--no-wait")
    probe.wait(lambda: labels)
    for process in processes:
        opened = " ".join(str(link.resolve()) for link in Path(f"/proc/{process.pid}/fd").iterdir())
        own = re.findall(r"(/dev/shm/fast[a-z]+_[0-9a-f]+)_el", opened)  # a segment's owner holds its lock file
        process.send_signal(stop)
        assert process.wait(15) == 0 and own and not any(Path(segment).exists() for segment in own)


CTRL_C_WHILE_UNPACKING = """
import signal, threading
from sensor_msgs.msg import Image
from ftea_ros.cli import main

def interrupted(self, plain=Image.__init__, **fields):
    if threading.current_thread() is threading.main_thread():
        signal.raise_signal(signal.SIGINT)
    plain(self, **fields)

Image.__init__ = interrupted
main()
"""


@pytest.mark.parametrize("command", ["node", "doctor", "demo"])
def test_ctrl_c_is_clean_while_rclpy_unpacks_a_message(probe, scene_folder, command):
    colour, depth = (f"{probe.namespace}/{kind}/image_raw" for kind in ("color", "depth"))
    arguments, status = {
        "node": (["--ros-args", "-r", f"__ns:={probe.namespace}"], 0),
        "doctor": (["--color", colour, "--depth", depth], 130),
        "demo": ([scene_folder, "--picture", probe.folder / "demo.png"], 130),
    }[command]
    probe.ftea("play", scene_folder, "--loop", "--no-wait")
    process = probe.run(sys.executable, "-c", CTRL_C_WHILE_UNPACKING, command, *arguments)
    assert process.wait(90) == status and "Traceback" not in probe.log, probe.log


CTRL_C_WHILE_TORCH_LOADS = """
import signal, sys
from ftea_ros.cli import main

sys.addaudithook(lambda event, what: event == "import" and what[0] == "torch._C" and signal.raise_signal(signal.SIGINT))
try:
    main()
finally:
    print("whole" if "torch" in sys.modules else "broken off")
"""


def test_ctrl_c_lets_torch_finish_loading_and_starts_nothing(probe):
    assert probe.run(sys.executable, "-c", CTRL_C_WHILE_TORCH_LOADS, "node").wait(60) == 0
    assert probe.log.strip() == "whole"


@pytest.mark.parametrize(("held", "blamed"), [(70_000, False), (4_190_000, True)])
def test_a_kernel_full_of_broken_datagrams_is_named(tmp_path, held, blamed):
    for name, text in (
        ("net/sockstat", f"FRAG: inuse 9 memory {held}\n"),
        ("sys/net/ipv4/ipfrag_high_thresh", "4194304\n"),
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert ("fastdds_lossy.xml" in (clogged(tmp_path) or "")) == blamed


def test_masks_keep_coming_over_a_lossy_link_and_return_after_a_cut():
    if subprocess.run(["sh", "-c", f"{' '.join(ISOLATED)} ip tuntap add mode tap"], capture_output=True).returncode:
        pytest.skip("needs network namespaces, /dev/net/tun and ip")
    program = Path(__file__).with_name("two_hosts.py")
    output = subprocess.run([*ISOLATED, sys.executable, program, "3"], stdout=subprocess.PIPE, timeout=200, check=True)
    figures = json.loads(output.stdout)
    assert figures["packets lost"] > 10 and figures["frames while cut"] == 0
    assert min(figures["frames before"], figures["frames after"]) == 30
