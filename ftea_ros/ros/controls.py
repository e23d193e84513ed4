"""The services that pause, reset, save and load adaptation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from ftea_ros.errors import InputError
from ftea_ros.ros import parameters
from ftea_ros.segmenter import Segmenter

_UNCONFIGURED = "The node is not configured."


class Controls:
    def __init__(self, node: Node, segmenter: Callable[[], Segmenter | None]) -> None:
        self._node, self._segmenter = node, segmenter
        node.create_service(SetBool, "~/set_adaptation", self._set)
        node.create_service(Trigger, "~/reset_adaptation", self._reset)
        node.create_service(Trigger, "~/save_adaptation", partial(self._with_state_file, Segmenter.save_state))
        node.create_service(Trigger, "~/load_adaptation", partial(self._with_state_file, Segmenter.load_state))

    def _set(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if request.data and (segmenter := self._segmenter()) and not segmenter.recipe.learns:
            return SetBool.Response(message="The recipe is off. Start the node with adapt:=continual.")
        self._node.set_parameters([Parameter("adapt_paused", value=not request.data)])
        return SetBool.Response(
            success=True, message="Adapting." if request.data else "Paused; what was learned stays."
        )

    def _reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not (segmenter := self._segmenter()):
            return Trigger.Response(message=_UNCONFIGURED)
        segmenter.reset(keep_ids=True)
        return Trigger.Response(success=True, message="The source model is back.")

    def _with_state_file(
        self, action: Callable[[Segmenter, str], None], request: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        if not (segmenter := self._segmenter()):
            return Trigger.Response(message=_UNCONFIGURED)
        if not (path := parameters.read(self._node).state_file):
            return Trigger.Response(message="Set the parameter state_file to say where.")
        try:
            action(segmenter, path)
        except InputError as error:
            return Trigger.Response(message=str(error))
        except OSError as error:
            return Trigger.Response(message=f"{path} was not written: {error}")
        return Trigger.Response(success=True, message=path)
