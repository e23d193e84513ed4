"""The lifecycle node. It only wires the parts together: configure loads the model, and activate starts the frames."""

from __future__ import annotations

import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from ftea_ros.adaptation.status import Status
from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.msg import AdaptationStatus, InstanceArray
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.ros import parameters
from ftea_ros.ros.camera import Camera, Capture, steady_clock
from ftea_ros.ros.diagnostics import Diagnostics
from ftea_ros.ros.images import image_message
from ftea_ros.ros.messages import adaptation_message, instances_message
from ftea_ros.ros.workers import Workers
from ftea_ros.segmenter import Segmentation, Segmenter

_UNCONFIGURED = "The node is not configured."


class SegmenterNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("ftea", **options)
        parameters.declare(self)
        self.add_on_set_parameters_callback(self._review)
        self.segmenter: Segmenter | None = None
        self._running: tuple[Camera, Workers, Diagnostics] | None = None
        self._paused = False
        # Plain publishers: nothing calls them unless the node is active, and subscribers stay matched meanwhile.
        self._labels = self.create_publisher(Image, "~/labels", 5)
        self._instances = self.create_publisher(InstanceArray, "~/instances", 5)
        self._adaptation = self.create_publisher(AdaptationStatus, "~/adaptation", 5)
        self._overlay = self.create_publisher(Image, "~/overlay", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 5)
        self.create_timer(1.0, self._report, clock=steady_clock())
        self.create_service(SetBool, "~/set_adaptation", self._set_adaptation)
        self.create_service(Trigger, "~/reset_adaptation", self._reset_adaptation)
        self.create_service(Trigger, "~/save_adaptation", self._save_adaptation)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            settings = parameters.read(self)
            segmenter = Segmenter(
                settings.weights or None,
                settings.device,
                settings.precision,
                settings.adapt,
                settings.refine,
                settings.refine_weights or None,
            )
            if settings.state_file and Path(settings.state_file).expanduser().exists():
                segmenter.load_state(settings.state_file)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(str(error) if isinstance(error, InputError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        self.segmenter = segmenter
        self.get_logger().info(
            f"{segmenter.network.name} on {segmenter.device} in {segmenter.dtype}, adapt: {settings.adapt}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self.segmenter is not None
        settings = parameters.read(self)
        diagnostics = Diagnostics(
            self.get_fully_qualified_name(), str(self.segmenter.device), self.get_logger().warning
        )
        workers = Workers(self.segmenter, settings.threads, self._budget, self._publish, diagnostics.complain)
        self._running = Camera(self, settings.max_pair_gap, workers.submit), workers, diagnostics
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        self.segmenter = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._stop()
        super().destroy_node()

    def _stop(self) -> None:
        if self._running:
            camera, workers, _ = self._running
            workers.close()
            camera.close()
            self._running = None

    def _review(self, changes: list[Parameter]) -> SetParametersResult:
        return parameters.review(changes, configured=self.segmenter is not None)

    def _budget(self) -> float:
        return 0.0 if self._paused else self.get_parameter("adapt_budget").value

    def _status(self) -> Status:
        assert self.segmenter is not None
        status = self.segmenter.status
        return replace(status, state="paused", reason="~/set_adaptation turned it off.") if self._paused else status

    def _publish(self, capture: Capture, frame: Frame, result: Segmentation) -> None:
        header = capture.colour.header
        self._labels.publish(image_message(header, result.labels, "mono16"))
        self._instances.publish(instances_message(header, result.instances))
        self._publish_adaptation(header)
        if self._overlay.get_subscription_count():
            self._overlay.publish(image_message(header, draw_overlay(frame.rgb, result.labels), "rgb8"))

    def _publish_adaptation(self, header: Header) -> None:
        if self._running:
            workers = self._running[1]
            self._adaptation.publish(adaptation_message(header, self._status(), workers.segment_ms, workers.adapt_ms))

    def _report(self) -> None:
        if self._running:
            camera, workers, diagnostics = self._running
            header = Header(stamp=self.get_clock().now().to_msg())
            self._diagnostics.publish(
                DiagnosticArray(header=header, status=diagnostics.report(camera, workers, self._status()))
            )
            self._publish_adaptation(header)

    def _set_adaptation(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data and self.segmenter and not self.segmenter.recipe.learns:
            return SetBool.Response(success=False, message="The recipe is off. Start the node with adapt:=continual.")
        self._paused = not request.data
        return SetBool.Response(
            success=True, message="Paused; what was learned stays." if self._paused else "Adapting."
        )

    def _reset_adaptation(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.segmenter is None:
            return Trigger.Response(success=False, message=_UNCONFIGURED)
        self.segmenter.reset()
        return Trigger.Response(success=True, message="The source model is back.")

    def _save_adaptation(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.segmenter is None:
            return Trigger.Response(success=False, message=_UNCONFIGURED)
        if not (path := parameters.read(self).state_file):
            return Trigger.Response(success=False, message="Set the parameter state_file to say where.")
        try:
            self.segmenter.save_state(path)
        except (OSError, InputError) as error:
            return Trigger.Response(success=False, message=f"{path} was not written: {error}")
        return Trigger.Response(success=True, message=path)
