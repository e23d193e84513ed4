"""Running ROS for the life of a command."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
from collections.abc import Iterator

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ftea_ros.errors import InputError
from ftea_ros.ros.profiles import dds_environment

_STOPS = signal.SIGINT, signal.SIGTERM


@contextlib.contextmanager
def running_ros(arguments: list[str], handle_signals: bool = True) -> Iterator[None]:
    """Ctrl-C and SIGTERM raise KeyboardInterrupt, so threads can stop before the context that they publish on does."""
    for number in _STOPS if handle_signals else ():
        signal.signal(number, _interrupt)
    os.environ.update(dds_environment())
    try:
        rclpy.init(args=["ftea", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS did not start with the arguments {' '.join(arguments)!r}: {error}") from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def _interrupt(number: int, frame: object) -> None:
    # A terminal and `ros2 launch` each send one, and the second must not cut the clean-up short.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextlib.contextmanager
def _unbroken() -> Iterator[list[int]]:
    """A signal to stop goes into the list, and acts when the block ends.

    An interrupt must not cross C++: from unpacking a message it comes out as a RuntimeError, and in torch's import it
    aborts the process, which leaves its shared memory behind.
    """
    heard: list[int] = []
    before = {number: signal.signal(number, lambda number, _: heard.append(number)) for number in _STOPS}
    try:
        yield heard
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if heard:
        signal.raise_signal(heard[0])


def listen(node: Node) -> None:
    """Handle one message, or wait a moment for one."""
    with _unbroken():
        rclpy.spin_once(node, timeout_sec=0.1)


@contextlib.contextmanager
def _discovering() -> Iterator[None]:
    """Join the ROS graph now, so that the seconds which finding the camera can take pass while torch loads."""
    scout = Node(
        f"_ftea_{os.getpid()}", use_global_arguments=False, enable_rosout=False, start_parameter_services=False
    )
    try:
        yield
    finally:
        scout.destroy_node()


def run_node(arguments: list[str]) -> None:
    gc.disable()  # each full collection walks through all of torch: it slows the start, and later holds up a frame
    with contextlib.suppress(KeyboardInterrupt), running_ros(arguments), _unbroken() as stopped:
        with _discovering():
            from ftea_ros.ros.node import SegmenterNode
            from ftea_ros.ros.parameters import read

            node, executor = SegmenterNode(), SingleThreadedExecutor()
        executor.add_node(node)
        try:
            if read(node).autostart and not stopped:
                if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                    raise InputError("The node could not be configured; the reason is above.")
                node.trigger_activate()
            gc.freeze()
            gc.enable()
            while not stopped:  # Python sees a signal only between waits
                executor.spin_once(timeout_sec=0.2)
        finally:
            node.destroy_node()
