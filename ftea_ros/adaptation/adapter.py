"""One step of adaptation, and the state that the steps build up."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace

import torch

from ftea_ros.adaptation.batch_norms import BatchNorms, divergence
from ftea_ros.adaptation.guard import Guard
from ftea_ros.adaptation.lesson import Lesson, losses
from ftea_ros.adaptation.recipes import Recipe
from ftea_ros.adaptation.saved import State
from ftea_ros.adaptation.status import Status
from ftea_ros.network.base import Fields, Network


class Adapter:
    """Changes a network's BatchNorm, and nothing else. `on_change` hears of each change once it is whole."""

    def __init__(
        self, network: Network, recipe: Recipe, dtype: torch.dtype, on_change: Callable[[Network], None]
    ) -> None:
        self._network, self._recipe, self._on_change = network, recipe, on_change
        # float16 would need loss scaling, so a learning pass is in bfloat16 or float32.
        self._reduced = dtype == torch.bfloat16
        streams = dict(zip(network.backbones(), (recipe.rgb, recipe.depth), strict=True))
        self._norms = BatchNorms(network, [part for part in network.children() if streams.get(part, recipe.head)])
        self._camera = self._norms.source[:2].clone()  # a moving average of the frames' statistics
        self._guard, self._lock = Guard(), threading.Lock()
        self._lessons: list[Lesson] = []
        self._unlearned = self.status = Status(recipe.name, "waiting" if recipe.learns else "off")

    def offer(self, lesson: Lesson) -> None:
        """Make this the frame that the next step learns from. It never blocks."""
        self._lessons = [lesson]

    def step(self) -> Status:
        with self._lock:
            self.status = self._next_status()
            return self.status

    def state(self) -> State:
        with self._lock:
            return State(self._norms.values.clone(), self._camera.clone(), self.status.steps)

    def restore(self, state: State, resets: int = 0) -> None:
        with self._lock:
            self._norms.values.copy_(state.values)
            self._camera.copy_(state.camera)
            self._guard = Guard()
            self._lessons.clear()
            self._on_change(self._network)
            self.status = replace(
                self._unlearned, steps=state.steps, distance=self._distance(), resets=self.status.resets + resets
            )

    def reset(self) -> None:
        self.restore(State(self._norms.source, self._norms.source[:2], 0), resets=1)

    def _distance(self) -> float:
        return float((self._norms.values[2:] - self._norms.source[2:]).square().mean().sqrt())

    def _next_status(self) -> Status:
        if not self._recipe.learns:
            return self.status
        if self._recipe.finished(self.status.steps):
            return replace(self.status, state="finished", reason="The recipe has run its course. Reset to start again.")
        if not self._lessons:
            return replace(self.status, state="waiting", reason="No new frame has been segmented.")
        lesson = self._lessons.pop()
        objection = self._guard.objection(lesson.inputs) if self._recipe.guard else None
        outcome = objection or self._learn(lesson)
        return replace(self.status, state="skipped", reason=outcome) if isinstance(outcome, str) else outcome

    @torch.inference_mode(False)  # callers often wrap their whole loop in inference_mode or no_grad
    def _learn(self, lesson: Lesson) -> Status | str:
        """The status after an update, or the reason why there was none."""
        recipe, norms, step = self._recipe, self._norms, self.status.steps + 1
        rate = recipe.rate_at(step)

        def forward() -> Fields:
            with torch.autocast(norms.values.device.type, torch.bfloat16, enabled=self._reduced):
                return self._network(lesson.inputs, streams=True)

        with torch.set_grad_enabled(rate > 0):
            fields, seen = norms.observe(forward)
            if not (seen.isfinite().all() and fields.fused.isfinite().all()):
                return "The network's output was not finite. Try precision float32."
            terms = losses(self._network, fields, lesson, recipe, seed=step)
            if terms is None:
                return "No object is in view."
            gradient = norms.gradient(recipe.neo_weight * terms.neo + recipe.ckd_weight * terms.ckd) if rate > 0 else 0
        source = norms.source[:, norms.columns]
        camera = self._camera[:, norms.columns].lerp(seen, recipe.momentum)
        affine = norms.values[2:, norms.columns].lerp(source[2:], recipe.pull) - rate * gradient
        if not affine.isfinite().all():
            return "The update was not finite, and was not applied. Lower the learning rate."
        self._camera[:, norms.columns] = camera
        norms.values[:, norms.columns] = torch.cat([source[:2].lerp(camera, recipe.beta), affine])
        self._on_change(self._network)
        shift = float(divergence(source[:2], seen).mean())
        return Status(
            recipe.name, "adapting", "", step, terms.neo.item(), terms.ckd.item(),
            shift, recipe.beta, terms.kept, self._distance(), self.status.resets,
        )  # fmt: skip
