"""Print the nearest object of each frame, and take its points from the depth image.

    python3 nearest_object.py --ros-args -r depth:=/camera/camera/aligned_depth_to_color/image_raw \
        -r camera_info:=/camera/camera/aligned_depth_to_color/camera_info
"""

import math

import numpy as np
import rclpy
from cv_bridge import CvBridge
from message_filters import ApproximateTimeSynchronizer, Subscriber
from sensor_msgs.msg import CameraInfo, Image

from ftea_ros.msg import InstanceArray

TOPICS = {"ftea/instances": InstanceArray, "ftea/labels": Image, "depth": Image, "camera_info": CameraInfo}


def on_frame(found, labels, depth, info):
    placed = [instance for instance in found.instances if math.isfinite(instance.centroid.z)]
    if not placed:
        return
    nearest = min(placed, key=lambda instance: instance.centroid.z)
    metres = CvBridge().imgmsg_to_cv2(depth) * (1 if depth.encoding == "32FC1" else 0.001)
    rows, columns = np.nonzero((CvBridge().imgmsg_to_cv2(labels) == nearest.id) & np.isfinite(metres) & (metres > 0))
    points = (np.linalg.inv(info.k.reshape(3, 3)) @ [columns, rows, np.ones_like(rows)] * metres[rows, columns]).T
    print(f"object {nearest.id} at {nearest.centroid.z:.2f} m has {len(points)} points", flush=True)


rclpy.init()
node = rclpy.create_node("nearest_object")
inputs = [Subscriber(node, kind, topic) for topic, kind in TOPICS.items()]
ApproximateTimeSynchronizer(inputs, queue_size=30, slop=0.02).registerCallback(on_frame)
rclpy.spin(node)
