"""Give MoveIt a collision box for each object, reaching down to the support plane, since a camera sees only the top.

python3 moveit_boxes.py
"""

import itertools

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion
from scipy.spatial.transform import Rotation

from ftea_ros.msg import InstanceArray


def standing_box(box, plane):
    """The pose and size of an upright box that holds an OrientedBox, and stands on the plane."""
    q, p, up = box.center.orientation, box.center.position, plane[:3]
    axes = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix() * [box.size.x, box.size.y, box.size.z]
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) @ axes.T + [p.x, p.y, p.z]
    along = max(axes.T - np.outer(axes.T @ up, up), key=np.linalg.norm)
    along /= np.linalg.norm(along)
    upright = np.column_stack([along, np.cross(up, along), up])
    low, high = (corners @ upright).min(0), (corners @ upright).max(0)
    low[2] = -plane[3]
    position, turn = (upright @ (low + high) / 2).tolist(), Rotation.from_matrix(upright).as_quat().tolist()
    pose = Pose(
        position=Point(**dict(zip("xyz", position, strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", turn, strict=True))),
    )
    return pose, np.maximum(high - low, 0.002).tolist()


def main():
    from moveit_msgs.msg import CollisionObject, PlanningScene
    from shape_msgs.msg import SolidPrimitive

    def on_instances(found):
        if np.isnan(found.support_plane).any():
            return
        boxes = {}
        for instance in found.instances:
            if np.isfinite(instance.oriented_box.size.x):
                pose, size = standing_box(instance.oriented_box, found.support_plane)
                solid, name = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=size), f"ftea_{instance.id}"
                boxes[name] = CollisionObject(
                    header=found.header, id=name, pose=pose, primitives=[solid], primitive_poses=[Pose()]
                )
        scene = PlanningScene(is_diff=True)
        scene.robot_state.is_diff = True
        gone = [CollisionObject(id=name, operation=CollisionObject.REMOVE) for name in shown - boxes.keys()]
        scene.world.collision_objects = [*gone, *boxes.values()]
        publisher.publish(scene)
        shown.clear()
        shown.update(boxes)

    rclpy.init()
    node, shown = rclpy.create_node("moveit_boxes"), set()
    publisher = node.create_publisher(PlanningScene, "planning_scene", 5)
    node.create_subscription(InstanceArray, "ftea/instances", on_instances, 1)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
