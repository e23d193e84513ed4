"""Results as our own messages."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header

from ftea_ros import msg
from ftea_ros.adaptation.status import Status
from ftea_ros.grouping.instances import Instance
from ftea_ros.grouping.support import Plane


def instances_message(header: Header, instances: list[Instance], plane: Plane | None) -> msg.InstanceArray:
    return msg.InstanceArray(
        header=header,
        instances=[_instance(instance) for instance in instances],
        support_plane=np.array(plane or [np.nan] * 4),
    )


def adaptation_message(header: Header, status: Status, segment_ms: float, adapt_ms: float) -> msg.AdaptationStatus:
    fields = {**asdict(status), "beta": float(status.beta)}
    return msg.AdaptationStatus(header=header, segment_ms=segment_ms, adapt_ms=adapt_ms, **fields)


def _axes(values: tuple[float, ...]) -> dict[str, float]:
    return dict(zip("xyzw", values, strict=False))


def _instance(instance: Instance) -> msg.Instance:
    (left, top, right, bottom), solid = instance.box, instance.oriented_box
    orientation = Quaternion(**_axes(Rotation.from_matrix(solid.rotation).as_quat().tolist()))
    return msg.Instance(
        id=instance.id,
        score=instance.score,
        box=RegionOfInterest(x_offset=left, y_offset=top, width=right - left, height=bottom - top),
        area=instance.area,
        valid_depth=instance.valid_depth,
        centroid=Point(**_axes(instance.centroid)),
        oriented_box=msg.OrientedBox(
            center=Pose(position=Point(**_axes(solid.center)), orientation=orientation),
            size=Vector3(**_axes(solid.size)),
        ),
    )
