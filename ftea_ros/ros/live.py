"""`ftea eval --live`: a source is played into the real node, and what comes out is scored afterwards."""

from __future__ import annotations

import contextlib
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from ftea_ros.adaptation.status import Status
from ftea_ros.errors import InputError
from ftea_ros.evaluation.run import Comparison, Contender, Job, Row, compare, describe_model, noting_errors
from ftea_ros.msg import AdaptationStatus
from ftea_ros.outputs.folders import write_image
from ftea_ros.ros.children import parameter_arguments, private_arguments, running
from ftea_ros.ros.player import Player
from ftea_ros.ros.process import running_ros
from ftea_ros.segmenter import Segmenter
from ftea_ros.sources.images import decode_labels
from ftea_ros.sources.pairing import nanoseconds
from ftea_ros.sources.pictures import read_picture
from ftea_ros.sources.samples import Sample, Source

_START_LIMIT, _LAST_FRAME_LIMIT = 120, 10  # seconds


def evaluate_live(jobs: list[Job], stop: threading.Event) -> Iterator[Comparison]:
    """One source and one recipe at a time, each with a new node."""
    arguments = private_arguments("eval")
    with running_ros(arguments, handle_signals=False):
        for job in jobs:
            with noting_errors(comparison := Comparison(str(job.source))), tempfile.TemporaryDirectory() as scratch:
                if job.reading.ignore and not job.reading.ignore_file:
                    raise InputError("With --live, --ignore must be a picture.")
                source, takes = Source(job.source, job.reading), {}
                comparison.model = describe_model(Segmenter(adapt="off", **job.model))
                for number, name in enumerate(job.recipes):
                    parameters = {**job.model, "adapt": name, "threads": job.threads, "ignore_file": job.reading.ignore}
                    with running("node", *arguments, *parameter_arguments(parameters)) as node:
                        take = _Take(Path(scratch, str(number)))
                        take.record(Source(job.source, replace(job.reading, labelled=False)), node, stop)
                    takes[name] = take.contender()
                compare(comparison, source, takes)
            yield comparison


class _Take:
    """Labels go to disk as they come, since scoring them now would take the processor from the node."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sent: dict[str, int] = {}  # each frame's stamp, by name
        self._arrived: dict[int, int] = {}  # by stamp, on the same clock
        self._statuses: dict[int, AdaptationStatus] = {}

    def record(self, source: Source, node: subprocess.Popen[bytes], stop: threading.Event) -> None:
        def wait(condition: Callable[[], object], seconds: float) -> bool:
            deadline = time.monotonic() + seconds
            while not condition() and time.monotonic() < deadline:
                if stop.wait(0.02) or node.poll() is not None:
                    raise InputError("Interrupted." if stop.is_set() else "The node stopped; the reason is above.")
            return bool(condition())

        with self._listening() as player:
            if not wait(lambda: player.heard and self._statuses, _START_LIMIT):
                raise InputError(f"The node was not ready within {_START_LIMIT} s.")
            player.wait_for_subscriber()
            for sample in source:
                stamp = player.play(sample).stamp
                self._sent[sample.name] = last = stamp.sec * 10**9 + stamp.nanosec
                wait(lambda: not stop.is_set() and node.poll() is None, 1)
            wait(lambda: not self._sent or (last in self._arrived and last in self._statuses), _LAST_FRAME_LIMIT)
        if not self._arrived:
            raise InputError("The node published no labels; the reason is above.")

    def contender(self) -> Contender:
        """A dropped frame is scored with the last labels that did come, which is what a robot would have had."""
        held = np.zeros((0, 0), np.uint16)

        def step(sample: Sample) -> tuple[np.ndarray, Row]:
            nonlocal held
            stamp = self._sent[sample.name]
            row: Row = {"dropped": stamp not in self._arrived, "adaptation": {}}
            if stamp in self._arrived:
                held = read_picture(self._folder / f"{stamp}.png", sample.name)
                row["latency_ms"] = (self._arrived[stamp] - stamp) / 1e6
            if status := self._statuses.get(stamp):
                row["adaptation"] = {field.name: getattr(status, field.name) for field in fields(Status)}
                row |= {"segment_ms": status.segment_ms, "adapt_ms": status.adapt_ms}
            labels = held if held.shape == sample.frame.shape else np.zeros(sample.frame.shape, np.uint16)
            return labels, {**row, "objects": int(np.count_nonzero(np.bincount(labels.ravel())[1:]))}

        return step

    @contextlib.contextmanager
    def _listening(self) -> Iterator[Player]:
        player, executor, done = Player(None), SingleThreadedExecutor(), threading.Event()

        def on_labels(message: Image) -> None:
            now, stamp = player.get_clock().now().nanoseconds, nanoseconds(message)
            write_image(self._folder / f"{stamp}.png", decode_labels(message).astype(np.uint16))
            self._arrived[stamp] = now

        def spin() -> None:
            while not done.is_set():
                executor.spin_once(0.05)

        player.create_subscription(Image, "ftea/labels", on_labels, 30)
        player.create_subscription(
            AdaptationStatus, "ftea/adaptation", lambda status: self._statuses.update({nanoseconds(status): status}), 30
        )
        executor.add_node(player)
        (listener := threading.Thread(target=spin)).start()
        try:
            yield player
        finally:
            done.set()
            listener.join()
            player.destroy_node()
