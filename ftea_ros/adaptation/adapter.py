"""One step of adaptation, and the state that the steps build up."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import torch
from torch import Tensor, nn

from ftea_ros.adaptation.batch_norms import BatchNorms, divergence
from ftea_ros.adaptation.guard import Guard, check_is_due, collapse
from ftea_ros.adaptation.learned import Learned
from ftea_ros.adaptation.lesson import NO_OBJECT, Lesson, Scores
from ftea_ros.adaptation.objectives import ckd, cohesion, confident, consistency, neo
from ftea_ros.adaptation.recipes import Recipe
from ftea_ros.adaptation.saved import State
from ftea_ros.adaptation.statistics import Statistics
from ftea_ros.adaptation.status import Status
from ftea_ros.errors import InputError
from ftea_ros.network.normalisation import blend

# It is told the layers that take a share of each frame's own statistics, and whether only those that adapt changed.
Listener = Callable[[Mapping[nn.BatchNorm2d, Tensor], Sequence[nn.Module] | None], None]


class _NothingLearnedError(Exception):
    """Its text is the reason, for an operator."""


class Adapter:
    """Changes the `parts` of a network, and nothing else. `on_change` hears of each change once it is whole."""

    def __init__(
        self,
        network: nn.Module,
        parts: Sequence[Sequence[nn.Module]],
        recipe: Recipe,
        on_change: Listener = lambda *_: None,
    ) -> None:
        self._recipe, self._on_change = recipe, on_change
        self.norms = norms = BatchNorms(network, parts)
        learning = [module for part in parts for module in part] if recipe.kernels else norms.layers
        self._learned = Learned(parameter for module in learning for parameter in module.parameters())
        self._lock, self._paused = threading.Lock(), False
        self._lessons: list[Lesson] = []
        self._status = Status(recipe.name, "off")
        self.restore(State(norms.source, norms.source[:2], 0, {}))

    @property
    def status(self) -> Status:
        if self._paused and self._recipe.learns:
            return replace(self._status, state="paused", reason="Adaptation was paused. What was learned stays.")
        return self._status

    def pause(self, paused: bool) -> None:
        with self._lock:  # so that no update lands after this returns
            self._paused = paused

    def offer(self, lesson: Lesson) -> None:
        """Make this the frame that the next step learns from. It never blocks."""
        self._lessons = [lesson]

    def observing(self) -> AbstractContextManager[Tensor]:
        """Passes within this use the frame's own statistics: all of them, or an instant recipe's share."""
        return self.norms.observing(self._statistics.beta if self._recipe.instant else None)

    def step(self) -> Status:
        with self._lock:
            lessons, self._lessons = self._lessons, []
            if self._recipe.learns and not self._paused:
                self._status = self._next_status(lessons)
            return self.status

    def state(self) -> State:
        with self._lock:
            norms, recipe = self.norms, self._recipe
            camera, beta = self._camera.clone(), torch.zeros_like(self._camera[0])
            camera[:, norms.columns], beta[norms.columns] = self._statistics
            extras = {"beta": beta}
            extras |= {"weights": self._learned.read()} if recipe.kernels else {}
            extras |= {"student": self._student} if recipe.teacher else {}
            return State(norms.values.clone(), camera, self._status.steps, extras)

    def restore(self, state: State, resets: int = 0) -> None:
        norms, recipe, learned = self.norms, self._recipe, self._learned
        extras = {name: tensor.to(norms.values) for name, tensor in state.extras.items()}
        for name, used in (("weights", recipe.kernels), ("student", recipe.teacher)):
            if name in extras and not (used and extras[name].shape == learned.source.shape):
                raise InputError(f"The state is of a recipe in which other weights learn than in {recipe.name}.")
        with self._lock:
            learned.write(extras.get("weights", learned.source))
            norms.values.copy_(state.values)
            self._student = extras.get("student", learned.read())
            self._camera = state.camera.to(norms.values).clone()
            beta = extras.get("beta", torch.zeros_like(self._camera[0]))[norms.columns]
            self._statistics = Statistics(
                self._camera[:, norms.columns], beta if recipe.alpha else 0 * beta + recipe.beta
            )
            self._guard, self._lessons = Guard(), []
            self._announce(None)
            self._status = Status(
                recipe.name, "waiting" if recipe.learns else "off", steps=state.steps,
                distance=learned.distance(learned.read()), resets=self._status.resets + resets,
            )  # fmt: skip

    def reset(self) -> None:
        self.restore(State(self.norms.source, self.norms.source[:2], 0, {}), resets=1)

    def _announce(self, changed: Sequence[nn.Module] | None) -> None:
        self._on_change(self.norms.split(self._statistics.beta) if self._recipe.instant else {}, changed)

    def _next_status(self, lessons: list[Lesson]) -> Status:
        if self._recipe.finished(self._status.steps):
            return replace(
                self._status, state="finished", reason="The recipe has run its course. Reset to start again."
            )
        if not lessons:
            return replace(self._status, state="waiting", reason="No new frame has been segmented.")
        values, weights = self.norms.values.clone(), self._learned.read()
        try:
            # Callers often wrap their whole loop in inference_mode or no_grad.
            with torch.inference_mode(False), torch.no_grad():
                status = self._learn(lessons[0], weights)
        except BaseException as error:  # whatever stopped the step, none of it stays
            self._learned.write(weights)
            self.norms.values.copy_(values)
            if not isinstance(error, _NothingLearnedError | FloatingPointError):
                raise
            reason = str(error) or "An output or update was not finite. Lower learning_rate, or use precision float32."
            if reason == NO_OBJECT and self._recipe.guard and not self._recipe.instant:
                self._retreat(weights)
            return replace(self._status, state="skipped", reason=reason)
        self._announce(None if self._recipe.kernels else self.norms.layers)
        return status

    def _retreat(self, weights: Tensor) -> None:
        """Go half of the way back to the source. What was learned may be why nothing is seen, and then no frame
        would ever be learned from to put it right.
        """
        norms, source = self.norms, self.norms.source[:2, self.norms.columns]
        if self._status.steps:
            self._statistics = Statistics(self._statistics.camera.lerp(source, 0.5), self._statistics.beta)
            norms.values[:2, norms.columns] = norms.values[:2, norms.columns].lerp(source, 0.5)
            self._learned.write(weights.lerp(self._learned.source, 0.5))
            self._announce(None if self._recipe.kernels else norms.layers)

    def _learn(self, lesson: Lesson, weights: Tensor) -> Status:
        recipe, norms, learned, step = self._recipe, self.norms, self._learned, self._status.steps + 1
        if recipe.guard:
            statistics = self._use(seen := self._admit(lesson), lesson)
        views = self._teacher_views(lesson, step) if recipe.teacher else []
        student = self._student if recipe.teacher else weights
        # A guarded recipe has its new statistics by now, so it learns in the very network that will be in use.
        as_served = recipe.guard and not recipe.instant
        with (
            nullcontext(seen) if as_served else self.observing() as seen,
            torch.set_grad_enabled(recipe.rate_at(step) > 0),
        ):
            scores = _some(lesson.scores(step, streams=recipe.ckd_weight > 0))
            loss, figures = _loss(scores, views, recipe)
            # Before a sound camera it only makes masks wider, which merges the neighbours in a heap.
            if weight := recipe.cohesion_weight * float(self._statistics.fault(norms, recipe, lesson.roughness).max()):
                loss = loss + weight * cohesion(scores.fused, scores.clusters).mean()
        if not as_served:
            statistics = self._use(seen, lesson)
        student = learned.stepped(student, learned.gradient(loss), recipe, step)
        if not student.isfinite().all():
            raise FloatingPointError
        before, weights = weights, student.lerp(weights, recipe.teacher)
        learned.write(weights)
        fault = None
        if recipe.guard and check_is_due(step, weights - before) and (fault := self._collapse(lesson, weights)):
            student = weights = learned.source
            learned.write(weights)
        self._statistics, self._student = statistics, student
        return Status(
            recipe.name, "rolled back" if fault else "adapting", fault or "", step, **figures,
            shift=float(divergence(norms.source[:2, norms.columns], seen).mean()), beta=float(statistics.beta.mean()),
            distance=learned.distance(weights), resets=self._status.resets + bool(fault),
        )  # fmt: skip

    def _admit(self, lesson: Lesson) -> Tensor:
        """The statistics of a frame that the guard lets through."""
        if objection := self._guard.objection(lesson):
            raise _NothingLearnedError(objection)
        with self.observing() as seen:
            lesson.survey()
        if self._guard.is_repeat(lesson, self._statistics.shortfall(self.norms, seen, self._recipe, lesson.roughness)):
            raise _NothingLearnedError("The view has not changed since the last update.")
        return seen

    def _use(self, seen: Tensor, lesson: Lesson) -> Statistics:
        """Put into the network the statistics that follow from this frame's."""
        if not seen.isfinite().all():
            raise FloatingPointError
        norms, statistics = self.norms, self._statistics.after(self.norms, seen, self._recipe, lesson.roughness)
        if not self._recipe.instant:
            norms.values.data[:2, norms.columns] = blend(norms.source[:2, norms.columns], *statistics)
        return statistics

    def _teacher_views(self, lesson: Lesson, step: int) -> list[Tensor]:
        """The answers of the network in use. It then makes way for the student."""
        with self.observing():
            views = [_some(lesson.scores(step, streams=False)).fused, *lesson.augmented_scores()]
        self._learned.write(self._student)
        return views

    def _collapse(self, lesson: Lesson, weights: Tensor) -> str | None:
        """The source weights are the yardstick, under the new statistics: under their own, a real shift blinds them."""
        labels = []
        for vector in (self._learned.source, weights):
            self._learned.write(vector)
            with self.observing() if self._recipe.instant else nullcontext():
                labels.append(lesson.labels())
        return collapse(*labels)


def _some(scores: Scores | None) -> Scores:
    if scores is None:
        raise _NothingLearnedError(NO_OBJECT)
    return scores


def _loss(scores: Scores, views: list[Tensor], recipe: Recipe) -> tuple[Tensor, dict[str, float]]:
    """The recipe's loss over the pixels that pass its filter, and the figures that the status shows of it."""
    kept = confident(scores.sharpness * scores.fused.detach(), recipe.threshold).float()
    share = kept / kept.sum().clamp(min=1)
    entropy = share @ neo(scores.fused / recipe.neo_temperature, recipe.k)
    across = share @ ckd(scores.fused, *scores.streams, recipe.temperature) if scores.streams else kept.new_zeros(())
    loss = recipe.neo_weight * entropy + recipe.ckd_weight * across
    if views:
        loss = loss + share @ consistency(scores.fused, views, recipe.temperature)
    return loss, {"neo": entropy.item(), "ckd": across.item(), "kept_pixels": scores.usable * float(kept.mean())}
