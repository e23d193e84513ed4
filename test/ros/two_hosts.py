"""A 10 Hz camera on one host and the node on another, over a link that loses 1% of its packets and is then cut.

    unshare --map-root-user --net --mount python two_hosts.py SECONDS_OF_CUT

This process is the camera's host. The link is two TAP devices and a relay, since not every kernel has netem.
"""

import array
import fcntl
import json
import os
import random
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import cv2
import rclpy
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from ftea_ros.msg import InstanceArray
from ftea_ros.ros.messages import camera_messages
from ftea_ros.ros.process import running_ros
from ftea_ros.ros.profiles import profile_variable
from ftea_ros.synthetic.scenes import generate

TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002
FRAMES, PATIENCE = 30, 40


class Link(threading.Thread):
    loss, lost = 0.01, 0

    def __init__(self):
        super().__init__(daemon=True)
        self.ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
        for number, end in enumerate(self.ends, 1):
            fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", b"tap%d" % number, TAP_WITHOUT_HEADER))

    def run(self):
        chance = random.Random(0)
        while True:
            for end in select.select(self.ends, [], [])[0]:
                packet = os.read(end, 2048)
                if chance.random() < self.loss:
                    self.lost += 1
                else:
                    os.write(sum(self.ends) - end, packet)


def host(number, identity):
    """Shell commands. With one machine-id or one /dev/shm, DDS would pass the link by."""
    return (
        f"ip link set lo up && ip address add 10.77.0.{number}/24 dev tap{number} && ip link set tap{number} up && "
        f"ip route add 224.0.0.0/4 dev tap{number} && mount -t tmpfs none /dev/shm && "
        f"echo {uuid.uuid4().hex} > {identity}/{number} && "
        f"{{ ! test -e /etc/machine-id || mount --bind {identity}/{number} /etc/machine-id; }}"
    )


def start_node(identity):
    script = f'echo && read go && {host(2, identity)} && echo && exec "$@"'
    transports = "-p", "color_transport:=compressed", "-p", "depth_transport:=compressedDepth"
    command = "sh", "-c", script, "sh", sys.executable, "-m", "ftea_ros", "node", "--ros-args", *transports
    node = subprocess.Popen(["unshare", "--net", "--mount", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    node.stdout.readline()
    subprocess.run(["ip", "link", "set", "tap2", "netns", str(node.pid)], check=True)
    os.write(node.stdin.fileno(), b"\n")
    node.stdout.readline()
    return node


def start_camera():
    """Gives its node, and the list of the times at which masks came back."""
    node, header, arrivals = rclpy.create_node("camera"), Header(frame_id="optical"), []
    frame, _ = generate((1234, 0), layout="table", objects=5)
    jpeg, png = cv2.imencode(".jpg", frame.rgb[..., ::-1])[1], cv2.imencode(".png", frame.millimetres())[1]
    messages = {
        "color/camera_info": camera_messages(header, frame)[2],
        "color/image_raw/compressed": CompressedImage(
            header=header, format="rgb8; jpeg compressed bgr8", data=array.array("B", jpeg.tobytes())
        ),
        "depth/image_raw/compressedDepth": CompressedImage(
            header=header, format="16UC1; compressedDepth png", data=array.array("B", bytes(12) + png.tobytes())
        ),
    }
    publishers = {topic: node.create_publisher(type(each), topic, 5) for topic, each in messages.items()}

    def publish():
        header.stamp = node.get_clock().now().to_msg()
        for topic, publisher in publishers.items():
            publisher.publish(messages[topic])

    node.create_timer(0.1, publish)
    node.create_subscription(
        InstanceArray, "ftea/instances", lambda m: m.instances and arrivals.append(time.time()), 10
    )
    return node, arrivals


def trial(link, cut):
    camera, arrivals = start_camera()

    def listen(frames, seconds):
        arrivals.clear()
        start = time.time()
        while len(arrivals) < frames and time.time() < start + seconds:
            rclpy.spin_once(camera, timeout_sec=0.05)
        return len(arrivals), round(time.time() - start, 1)

    figures = {"seconds to start": listen(1, PATIENCE)[1]}
    figures["frames before"], figures["seconds before"] = listen(FRAMES, PATIENCE)
    figures["packets lost"], link.loss = link.lost, 1
    listen(99, 0.5)
    figures["frames while cut"], link.loss = listen(1, cut)[0], Link.loss
    figures["seconds to return"] = listen(1, PATIENCE)[1]
    figures["frames after"], figures["seconds after"] = listen(FRAMES, PATIENCE)
    return figures


if __name__ == "__main__":
    if subprocess.run(["ip", "-brief", "link", "show", "up"], capture_output=True, check=True).stdout:
        sys.exit("Run this under unshare: it turns on discovery over the network, which must be its own.")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    with tempfile.TemporaryDirectory() as folder:
        link = Link()
        node = start_node(folder)
        try:
            subprocess.run(host(1, folder), shell=True, check=True)
            link.start()
            os.environ[profile_variable()] = str(Path(__file__).parents[2] / "config/fastdds_lossy.xml")
            with running_ros([]):
                print(json.dumps(trial(link, float(sys.argv[1]))))
        finally:
            node.terminate()
            node.wait()
