"""Calls of `~/segment` that wait for a frame. The node's one executor thread goes on receiving meanwhile."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from rclpy.node import Node
from rclpy.task import Future

from ftea_ros.errors import InputError
from ftea_ros.outputs.cloud import object_and_rest
from ftea_ros.outputs.messages import Messages, cloud_message, image_message, info_message
from ftea_ros.ros.camera import Camera
from ftea_ros.ros.capture import Capture, steady_clock
from ftea_ros.ros.companions import Companions
from ftea_ros.ros.messages import make
from ftea_ros.ros.workers import Outcome, Workers
from ftea_ros.sources.images import decode_frame
from ftea_ros.srv import Segment

_USUAL_TIMEOUT, _MAX_TIMEOUT = 5.0, 600.0


@dataclass
class _Call:
    since: float
    timeout: float
    future: Future = field(default_factory=Future)
    complaint: str | None = None  # about the last frame that came for it


class Requests:
    def __init__(self, node: Node, camera: Camera, companions: Companions, workers: Workers) -> None:
        self._node, self._camera, self._companions, self._workers = node, camera, companions, workers
        self._calls: list[_Call] = []
        # The worker only appends here and wakes the executor, in whose thread all else happens.
        self._outcomes: deque[tuple[_Call | None, Capture, Outcome]] = deque()
        self._wake = node.create_guard_condition(self._settle)
        self._timer = node.create_timer(0.25, self._settle, clock=steady_clock())

    async def answer(self, request: Segment.Request) -> Segment.Response:
        call = _Call(time.monotonic(), min(request.timeout, _MAX_TIMEOUT) if request.timeout > 0 else _USUAL_TIMEOUT)
        if request.color.encoding or request.depth.encoding or len(request.color.data):
            call.since = float("inf")  # no camera frame is its answer
            decode = partial(decode_frame, request.color, request.depth, request.camera_info)
            try:
                capture = self._companions.complete(Capture(request.color.header, decode, time.monotonic()))
                self._workers.request(capture, partial(self.offer, call=call))
            except InputError as error:
                return Segment.Response(message=str(error))
        self._calls.append(call)
        self._tell_camera()
        outcome: Outcome = await call.future
        return Segment.Response(message=outcome) if isinstance(outcome, str) else _response(outcome, request.id)

    def offer(self, capture: Capture, outcome: Outcome, call: _Call | None = None) -> None:
        if call or self._calls:
            self._outcomes.append((call, capture, outcome))
            self._wake.trigger()

    def close(self) -> None:
        for call in self._calls:
            call.future.set_result("The node was deactivated.")
        self._node.destroy_timer(self._timer)
        self._node.destroy_guard_condition(self._wake)

    def _settle(self) -> None:
        while self._outcomes:
            owner, capture, outcome = self._outcomes.popleft()
            for call in [owner] if owner else [call for call in self._calls if call.since <= capture.arrived]:
                if isinstance(outcome, str) and not owner:  # the camera's next frame may be fine
                    call.complaint = outcome
                else:
                    self._finish(call, outcome)
        for call in [call for call in self._calls if time.monotonic() > call.since + call.timeout]:
            reason = call.complaint or self._camera.why_no_frame() or "The camera sent none."
            self._finish(call, f"No usable frame came within {call.timeout:g} s. {reason}")

    def _finish(self, call: _Call, outcome: Outcome) -> None:
        self._calls = [other for other in self._calls if other is not call]
        call.future.set_result(outcome)
        self._tell_camera()

    def _tell_camera(self) -> None:
        self._camera.demand(any(math.isfinite(call.since) for call in self._calls))


def _response(made: Messages, id_: int) -> Segment.Response:
    frame, labels = made.frame, made.result.labels
    response = Segment.Response(
        success=True,
        labels=made.labels,
        instances=made.instances,
        color=image_message(make, made.header, frame.rgb, "rgb8"),
        depth=image_message(make, made.header, frame.depth, "32FC1"),
        camera_info=info_message(make, made.header, frame),
        camera_pose=made.camera_pose,
    )
    if id_ and id_ not in (ids := [instance.id for instance in made.result.instances]):
        response.success, response.message = False, f"No object has the id {id_} in this frame. It has {ids}."
    elif id_:
        clouds = (cloud_message(make, made.spatial_header, points) for points in object_and_rest(frame, labels, id_))
        response.object_cloud, response.scene_cloud = clouds
    return response
