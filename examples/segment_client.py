"""Ask for the objects, then for the largest one's points and the rest of the scene's, as a grasp planner takes them.

python3 segment_client.py
"""

import numpy as np
import rclpy

from ftea_ros.srv import Segment


def call(**request):
    rclpy.spin_until_future_complete(node, answer := client.call_async(Segment.Request(**request)))
    if not answer.result().success:
        raise SystemExit(answer.result().message)
    return answer.result()


def points_and_colours(cloud):
    """N x 3 float32 metres, and N x 3 float32 RGB from 0 to 1."""
    words = np.frombuffer(cloud.data, np.uint8).reshape(-1, cloud.point_step)
    return words[:, :12].copy().view(np.float32), words[:, 14:11:-1] / np.float32(255)


rclpy.init()
node = rclpy.create_node("segment_client")
client = node.create_client(Segment, "ftea/segment")
client.wait_for_service()
if not (found := call().instances.instances):
    raise SystemExit("No object is in view.")
answer = call(id=max(found, key=lambda instance: instance.area).id)
(target, _), (rest, _) = points_and_colours(answer.object_cloud), points_and_colours(answer.scene_cloud)
print(f"{len(target)} points on the object and {len(rest)} around it, in {answer.object_cloud.header.frame_id}")
