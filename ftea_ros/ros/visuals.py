"""Results as messages for RViz. An id has one colour in all of them."""

from __future__ import annotations

import array
import math

from geometry_msgs.msg import Point, Pose, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ftea_ros.frame import Frame
from ftea_ros.msg import InstanceArray
from ftea_ros.outputs.cloud import POINT, labelled_points
from ftea_ros.outputs.overlay import id_colour
from ftea_ros.segmenter import Segmentation

# By PCL's convention the packed colour is declared as a float.
_FIELDS = [
    PointField(
        name=name, offset=4 * index, datatype=PointField.UINT32 if name == "label" else PointField.FLOAT32, count=1
    )
    for index, name in enumerate(POINT.names or ())
]


def cloud_message(header: Header, frame: Frame, result: Segmentation) -> PointCloud2:
    points = labelled_points(frame, result.labels)
    return PointCloud2(
        header=header, height=1, width=len(points), fields=_FIELDS, is_dense=True,
        point_step=POINT.itemsize, row_step=points.nbytes, data=array.array("B", points.tobytes()),
    )  # fmt: skip


def markers_message(found: InstanceArray) -> MarkerArray:
    """A box and an id for each object. They never expire, so they cannot blink; each array first clears the last."""
    header = found.header
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for instance in found.instances:
        box, (red, green, blue) = instance.oriented_box, (value / 255 for value in id_colour(instance.id))
        if math.isfinite(box.size.x):
            size = Vector3(x=max(box.size.x, 0.002), y=max(box.size.y, 0.002), z=max(box.size.z, 0.002))
            centre = box.center.position
            nearer = Pose(position=Point(x=centre.x, y=centre.y, z=centre.z - size.y / 2))
            markers += [
                Marker(
                    header=header, ns="boxes", id=instance.id, type=Marker.CUBE, pose=box.center, scale=size,
                    color=ColorRGBA(r=red, g=green, b=blue, a=0.3),
                ),
                Marker(
                    header=header, ns="ids", id=instance.id, type=Marker.TEXT_VIEW_FACING, pose=nearer,
                    scale=Vector3(z=0.03), color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), text=str(instance.id),
                ),
            ]  # fmt: skip
    return MarkerArray(markers=markers)
