"""The node, a 30 Hz camera and a subscriber, each in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from benchmarks.commands import memory
from ftea_ros.msg import AdaptationStatus, InstanceArray
from ftea_ros.ros.children import parameter_arguments, private_arguments, running
from ftea_ros.ros.outputs import WHILE_SUBSCRIBED
from ftea_ros.ros.process import running_ros


class Spell(NamedTuple):
    """What was seen of the node over some seconds."""

    latencies: list[float]
    seconds: float
    updates: int
    used: float  # seconds of processor time
    memory: float


class Figures(NamedTuple):
    rate: float
    median_ms: float  # from stamp to labels
    p99_ms: float
    updates: float  # a second
    core: float  # the share of one that the node takes
    memory: float  # MiB

    @classmethod
    def of(cls, *spells):
        latencies, *amounts, memories = zip(*spells, strict=True)
        latencies, (seconds, updates, used) = np.concatenate(latencies), np.sum(amounts, 1)
        median, p99 = np.percentile(latencies if len(latencies) else [np.nan], (50, 99))
        return cls(len(latencies) / seconds, median, p99, updates / seconds, used / seconds, max(memories))

    def __str__(self):
        return "{:.1f} Hz, {:.0f} ms (p99 {:.0f}), {:.1f} updates a second, {:.1%} of a core, {:.0f} MiB".format(*self)


class Watcher:
    def __init__(self, viewer):
        self.process, self._latencies, self._steps = None, [], [0]
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node := rclpy.create_node("watcher"))
        node.create_subscription(Image, "ftea/labels", self._on_labels, 10)
        node.create_subscription(AdaptationStatus, "ftea/adaptation", lambda new: self._steps.append(new.steps), 10)
        node.create_subscription(InstanceArray, "ftea/instances", lambda _: None, 10)
        for topic, (kind, _) in WHILE_SUBSCRIBED.items() if viewer else ():
            # Raw, because RViz does not pay for unpacking messages in Python.
            node.create_subscription(kind, f"ftea{topic[1:]}", lambda _: None, 1, raw=True)

    def _on_labels(self, image):
        self._latencies.append(1000 * (time.time() - image.header.stamp.sec - image.header.stamp.nanosec / 1e9))

    def _listen(self):
        self._executor.spin_once(timeout_sec=0.1)
        if self.process.poll() is not None:
            raise RuntimeError("The node stopped. Try `ftea demo` to see why.")

    def _used(self):
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def seconds_to_labels(self):
        start = time.monotonic()
        while not self._latencies:
            self._listen()
        return time.monotonic() - start

    def seconds_to_stop(self):
        start = time.monotonic()
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        return time.monotonic() - start

    def watch(self, seconds):
        self._latencies, self._steps = [], self._steps[-1:]
        used, deadline = self._used(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._listen()
        updates, used = self._steps[-1] - self._steps[0], self._used() - used
        return Spell(self._latencies, seconds, updates, used, memory(self.process, "VmRSS"))


@contextmanager
def watching(folder, viewer=False, **parameters):
    """The node has only just been started, beside a camera that is already running."""
    ros = private_arguments("bench")
    with running_ros(ros, handle_signals=False):
        watcher = Watcher(viewer)
        with subprocess.Popen([sys.executable, "-m", "benchmarks.camera", folder, *ros]) as camera:
            try:
                time.sleep(3)
                with running("node", *ros, *parameter_arguments(parameters)) as watcher.process:
                    yield watcher
            finally:
                camera.terminate()
