"""The lifecycle node. It only wires the parts together: configure loads the model, and activate starts the frames."""

from __future__ import annotations

import traceback
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Header

from ftea_ros.errors import InputError
from ftea_ros.msg import AdaptationStatus
from ftea_ros.ros import parameters
from ftea_ros.ros.camera import Camera, input_topics
from ftea_ros.ros.capture import Capture, steady_clock
from ftea_ros.ros.companions import Companions
from ftea_ros.ros.controls import Controls
from ftea_ros.ros.diagnostics import Diagnostics
from ftea_ros.ros.messages import adaptation_message
from ftea_ros.ros.outputs import Outputs
from ftea_ros.ros.requests import Requests
from ftea_ros.ros.settings import Settings
from ftea_ros.ros.workers import Outcome, Workers
from ftea_ros.segmenter import Segmenter
from ftea_ros.srv import Segment


class SegmenterNode(LifecycleNode):
    # These exist once the node is configured,
    segmenter: Segmenter | None = None
    _outputs: Outputs
    _companions: Companions
    # and these while it is active.
    _active = False
    _diagnostics: Diagnostics
    _workers: Workers
    _camera: Camera
    _requests: Requests

    def __init__(self, **options: Any) -> None:
        super().__init__("ftea", **options)
        parameters.declare(self)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._controls = Controls(self, lambda: self.segmenter)
        self._adaptation = self.create_publisher(AdaptationStatus, "~/adaptation", 5)
        self._health = self.create_publisher(DiagnosticArray, "/diagnostics", 5)
        self.create_timer(1.0, self._report, clock=steady_clock())
        self.create_service(Segment, "~/segment", self._segment, callback_group=ReentrantCallbackGroup())

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            settings = parameters.read(self)
            input_topics(self, settings)
            segmenter = Segmenter(
                settings.weights or None, settings.device, settings.precision, settings.adapt,
                settings.refine, settings.refine_weights or None,
            )  # fmt: skip
            if settings.state_file and Path(settings.state_file).expanduser().exists():
                segmenter.load_state(settings.state_file)
            _apply(settings, segmenter)
            self._companions = Companions(self, settings)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(str(error) if isinstance(error, InputError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        self.segmenter, self._outputs = segmenter, Outputs(self, settings.ucn_topics)
        self.get_logger().info(
            f"{segmenter.network.name} on {segmenter.device} in {segmenter.dtype}, adapt: {settings.adapt}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self.segmenter is not None
        settings, name = parameters.read(self), self.get_fully_qualified_name()
        self._diagnostics = Diagnostics(name, str(self.segmenter.device), self.get_logger().warning)
        self._workers = Workers(
            self.segmenter, settings, lambda: self.get_parameter("adapt_budget").value, self._diagnostics.complain
        )
        self._camera = Camera(self, settings, self._companions, lambda new: self._workers.submit(new, self._publish))
        self._requests, self._active = Requests(self, self._camera, self._companions, self._workers), True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        if self._active:
            for part in (self._workers, self._camera, self._requests):
                part.close()
            self._companions.forget()
            del self._workers, self._camera, self._requests
            self._active = False
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self.segmenter:
            self._outputs.close()
            self._companions.close()
            self.segmenter = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup(None)
        super().destroy_node()
        # rclpy forgets this. It keeps the DDS participant alive, whose 35 MB of /dev/shm would outlast the process.
        self._state_machine.destroy_when_not_in_use()

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            parameters.review(changes, configured=self.segmenter is not None)
            if self.segmenter:
                _apply(parameters.read(self, changes), self.segmenter)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _publish(self, capture: Capture, outcome: Outcome) -> None:
        if isinstance(outcome, str):
            self._diagnostics.complain(f"Dropped a frame. {outcome}")
        else:
            self._outputs.publish(outcome)
            self._publish_adaptation(capture.header)
        self._requests.offer(capture, outcome)

    def _publish_adaptation(self, header: Header) -> None:
        assert self.segmenter is not None
        status = self.segmenter.status
        self._adaptation.publish(adaptation_message(header, status, self._workers.segment_ms, self._workers.adapt_ms))

    def _report(self) -> None:
        if self._active and self.segmenter:
            header = Header(stamp=self.get_clock().now().to_msg())
            statuses = self._diagnostics.report(self._camera, self._workers, self.segmenter.status)
            self._health.publish(DiagnosticArray(header=header, status=statuses))
            self._publish_adaptation(header)

    async def _segment(self, request: Segment.Request, response: Segment.Response) -> Segment.Response:
        if not self._active:
            return Segment.Response(message="The node is not active.")
        return await self._requests.answer(request)


def _apply(settings: Settings, segmenter: Segmenter) -> None:
    """The settings that can change while frames flow."""
    segmenter.workspace, segmenter.min_valid_depth = settings.space(), settings.min_valid_depth
    segmenter.pause() if settings.adapt_paused else segmenter.resume()
