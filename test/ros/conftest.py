import signal
import subprocess
import sys
import time
import uuid
from collections import defaultdict

import pytest


class Probe:
    """A real node in a namespace of its own, which starts processes, plays a camera and records what comes back."""

    def __init__(self, node, executor, folder):
        self.node, self.folder, self.namespace = node, folder, node.get_namespace()
        self.executor = executor
        executor.add_node(node)
        self.received, self.processes, self.nodes = defaultdict(list), [], [node]
        folder.joinpath("log").touch()

    def run(self, *command):
        with self.folder.joinpath("log").open("ab") as log:
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return self.processes[-1]

    def ftea(self, *arguments, **parameters):
        settings = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        ros = "--ros-args", "-r", f"__ns:={self.namespace}", *settings
        return self.run(sys.executable, "-m", "ftea_ros", *arguments, *ros)

    @property
    def log(self):
        return self.folder.joinpath("log").read_text()

    def record(self, kind, topic):
        self.node.create_subscription(kind, topic, lambda message: self.received[topic].append(message), 100)
        return self.received[topic]

    def wait(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"timed out. The log:\n{self.log}"
            self.executor.spin_once(timeout_sec=0.02)
        return outcome

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, f"ftea/{name}")
        self.wait(client.service_is_ready)
        answer = client.call_async(kind.Request(**request))
        self.wait(answer.done)
        return answer.result()

    def start(self, **parameters):
        """An active node in this process, which starts faster than a new one and can be looked into."""
        from rclpy.parameter import Parameter

        from ftea_ros.ros.node import SegmenterNode

        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        self.nodes.append(node := SegmenterNode(namespace=self.namespace, parameter_overrides=overrides))
        self.executor.add_node(node)
        node.trigger_configure()
        node.trigger_activate()
        return node

    def camera(self, qos=5, inputs=None):
        """A function that publishes colour, depth and CameraInfo, once the node listens."""
        from sensor_msgs.msg import CameraInfo, Image

        inputs = inputs or {"color/image_raw": Image, "depth/image_raw": Image, "color/camera_info": CameraInfo}
        publishers = [self.node.create_publisher(kind, topic, qos) for topic, kind in inputs.items()]
        self.wait(lambda: all(publisher.get_subscription_count() for publisher in publishers))

        def publish(*messages):
            for publisher, message in reversed(list(zip(publishers, messages, strict=False))):
                publisher.publish(message)

        return publish


@pytest.fixture
def probe(tmp_path):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    probe = Probe(
        rclpy.create_node("probe", namespace=f"/test_{uuid.uuid4().hex[:8]}"), SingleThreadedExecutor(), tmp_path
    )
    yield probe
    for process in probe.processes:
        process.send_signal(signal.SIGINT)
    for process in probe.processes:
        try:
            process.wait(15)
        finally:
            process.kill()
    for node in probe.nodes:
        node.destroy_node()
    rclpy.shutdown()
