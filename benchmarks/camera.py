"""A camera that costs as little as a driver does: python -m benchmarks.camera FOLDER [--ros-args ...]"""

import contextlib
import sys
from itertools import cycle
from pathlib import Path

import rclpy
from std_msgs.msg import Header

from ftea_ros.ros.camera import TOPICS
from ftea_ros.ros.messages import camera_messages
from ftea_ros.ros.process import running_ros
from ftea_ros.sources.folders import list_frames

RATE = 30

if __name__ == "__main__":
    header = Header(frame_id="optical")
    frames = [camera_messages(header, stored.frame()) for stored in list_frames(Path(sys.argv[1]))]
    with contextlib.suppress(KeyboardInterrupt), running_ros(sys.argv[2:]):
        node, upcoming = rclpy.create_node("camera"), cycle(frames)
        topics = zip(frames[0], TOPICS.values(), strict=False)
        publishers = [node.create_publisher(type(message), topic, 5) for message, topic in topics]

        def publish():
            header.stamp = node.get_clock().now().to_msg()
            for publisher, message in zip(publishers, next(upcoming), strict=True):
                publisher.publish(message)

        node.create_timer(1 / RATE, publish)
        rclpy.spin(node)
