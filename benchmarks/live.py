"""Timings of real processes: the commands, and the node fed by the player."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from ftea_ros.ros.children import private_arguments, running
from ftea_ros.ros.profiles import dds_environment, stay_local

FTEA = sys.executable, "-m", "ftea_ros"


def peak_memory(process):
    """In MiB, or None once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return found and int(found[1]) / 1024


def command_figures(command, source, out, *options):
    """The seconds that it takes, and its peak memory in MiB."""
    start, arguments = (
        time.perf_counter(),
        [command, source, "--out", out, "--overwrite", "--adapt=continual", *options],
    )
    process = subprocess.Popen([*FTEA, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = peak_memory(process) or peak
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"ftea {command} failed on {source}.")
    return time.perf_counter() - start, peak


def idle_share(folder, parameter, seconds=5):
    """The share of one core that the node takes beside a 30 Hz camera."""
    ros = private_arguments("bench")
    with (
        running("play", str(folder), "--loop", "--no-wait", "--rate=30", *ros),
        running("node", *ros, "-p", parameter) as node,
    ):

        def used():
            return sum(map(int, Path(f"/proc/{node.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

        time.sleep(7)
        before = used()
        time.sleep(seconds)
        return (used() - before) / seconds


def node_figures(folder, adapt, seconds=12):
    stay_local()
    os.environ.update(dds_environment())
    import rclpy
    from sensor_msgs.msg import Image

    from ftea_ros.msg import AdaptationStatus

    ros, latencies, steps = ["--ros-args", "-r", f"__ns:=/bench_{os.getpid()}"], [], []
    rclpy.init(args=["bench", *ros])
    listener = rclpy.create_node("bench")

    def on_labels(image):
        latencies.append(1000 * (time.time() - image.header.stamp.sec - image.header.stamp.nanosec / 1e9))

    def listen(duration):
        deadline = time.monotonic() + duration
        while time.monotonic() < deadline:
            rclpy.spin_once(listener, timeout_sec=0.1)

    listener.create_subscription(Image, "ftea/labels", on_labels, 10)
    listener.create_subscription(AdaptationStatus, "ftea/adaptation", lambda status: steps.append(status.steps), 10)
    commands = ["node", *ros, "-p", f"adapt:={adapt}"], ["play", folder, "--loop", "--rate", "30", *ros]
    node, player = (subprocess.Popen([*FTEA, *command], stderr=subprocess.DEVNULL) for command in commands)
    try:
        while len(latencies) < 20:
            listen(0.5)
            if node.poll() is not None or player.poll() is not None:
                raise RuntimeError("The node or the player stopped. Try `ftea demo` to see why.")
        del latencies[:], steps[:]
        listen(seconds)
        peak = peak_memory(node)
    finally:
        for process in (node, player):
            process.send_signal(signal.SIGINT)
            process.wait()
        listener.destroy_node()
        rclpy.shutdown()
    median, worst = np.percentile(latencies, (50, 99))
    return (
        f"{len(latencies) / seconds:.1f} Hz, stamp to labels {median:.0f} ms (p99 {worst:.0f}), "
        f"{(steps[-1] - steps[0]) / seconds:.1f} updates a second, peak memory {peak:.0f} MiB"
    )
