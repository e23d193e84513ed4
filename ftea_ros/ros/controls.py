"""The services that pause, reset and save adaptation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from ftea_ros.adaptation.status import Status
from ftea_ros.ros import parameters
from ftea_ros.segmenter import Segmenter

_UNCONFIGURED = "The node is not configured."


class Controls:
    def __init__(self, node: Node, segmenter: Callable[[], Segmenter | None]) -> None:
        self._node, self._segmenter, self._paused = node, segmenter, False
        node.create_service(SetBool, "~/set_adaptation", self._set)
        node.create_service(Trigger, "~/reset_adaptation", self._reset)
        node.create_service(Trigger, "~/save_adaptation", self._save)

    def budget(self) -> float:
        return 0.0 if self._paused else self._node.get_parameter("adapt_budget").value

    def status(self, segmenter: Segmenter) -> Status:
        if self._paused:
            return replace(segmenter.status, state="paused", reason="~/set_adaptation turned it off.")
        return segmenter.status

    def _set(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data and (segmenter := self._segmenter()) and not segmenter.recipe.learns:
            return SetBool.Response(message="The recipe is off. Start the node with adapt:=continual.")
        self._paused = not request.data
        return SetBool.Response(
            success=True, message="Paused; what was learned stays." if self._paused else "Adapting."
        )

    def _reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not (segmenter := self._segmenter()):
            return Trigger.Response(message=_UNCONFIGURED)
        segmenter.reset(keep_ids=True)
        return Trigger.Response(success=True, message="The source model is back.")

    def _save(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not (segmenter := self._segmenter()):
            return Trigger.Response(message=_UNCONFIGURED)
        if not (path := parameters.read(self._node).state_file):
            return Trigger.Response(message="Set the parameter state_file to say where.")
        try:
            segmenter.save_state(path)
        except OSError as error:
            return Trigger.Response(message=f"{path} was not written: {error}")
        return Trigger.Response(success=True, message=path)
