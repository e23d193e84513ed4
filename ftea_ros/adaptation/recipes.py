"""A recipe is a few settings over shared parts. Importing this does not import torch."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from ftea_ros.errors import InputError

_SHARES = ("momentum", "beta", "alpha", "threshold", "pull", "restore", "teacher")


@dataclass(frozen=True)
class Recipe:
    """How a network follows the camera. The defaults change nothing.

    Attributes:
        rgb: whether the colour stream adapts.
        depth: whether the depth stream adapts.
        head: whether the layers after the streams adapt too. They follow the scene more than the camera.
        blocks: how many of each stream's blocks adapt, from the input on. `ucn-lite` has 3, `ucn-resnet34` 4.
        kernels: whether all the weights of those parts learn, and not only BatchNorm's scale and shift.
        momentum: how far the camera's statistics move towards each frame's.
        surprise: as a frame's divergence from the camera's statistics nears this, momentum rises to a half. 0 is off.
        tolerance: until a layer's statistics diverge by this much, or depth is rough, the colour stream keeps the
            source's, and the others half of them. 0 is off.
        instant: whether a prediction takes the camera's statistics from the very frame that it is for.
        beta: the camera's share in the statistics in use; the rest are the source model's. With `alpha`, its most.
        alpha: the rate at which each layer's share follows 1 - exp(-gamma D), from 0. With 0, it stays at `beta`.
        gamma: the scale of that divergence D.
        learning_rate: of plain SGD.
        warm_up: updates over which the rate rises from zero.
        decay: further updates over which it falls to zero along a cosine, after which learning stops. 0 never stops.
        neo_weight: of the entropy loss.
        ckd_weight: of the cross-modality loss.
        cohesion_weight: of the loss that draws each mask's pixels together. With `tolerance`, only during a fault.
        k: the nearest clusters that NEO counts.
        temperature: of CKD's softmax.
        neo_temperature: of NEO's.
        threshold: pixels whose entropy is above this share of the most possible stay out of the losses.
        teacher: above 0, the network in use is a moving average, with this decay, of a student that learns its
            answers, averaged over augmentations.
        pull: the share of their distance from the source that the weights give up at each update.
        restore: the share of the weights, drawn at random, that return to the source at each update.
        guard: whether to skip frames that teach nothing, and to roll back a collapse.
    """

    name: str
    momentum: float = 0.0
    beta: float = 1.0
    rgb: bool = True
    depth: bool = True
    head: bool = True
    learning_rate: float = 0.0
    warm_up: int = 0
    decay: int = 0
    neo_weight: float = 1.0
    ckd_weight: float = 1.0
    k: int = 2
    temperature: float = 1.0
    pull: float = 0.0
    guard: bool = False
    blocks: int = 4
    kernels: bool = False
    surprise: float = 0.0
    tolerance: float = 0.0
    instant: bool = False
    alpha: float = 0.0
    gamma: float = 0.1
    neo_temperature: float = 1.0
    threshold: float = 1.0
    teacher: float = 0.0
    restore: float = 0.0
    cohesion_weight: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self)[1:]:
            value: Any = getattr(self, field.name)
            kind = {"bool": bool, "int": Integral, "float": Real}[str(field.type)]
            most = 1 if field.name in _SHARES else 1e9
            if not (issubclass(type(value), kind) and 0 <= value <= most):
                raise InputError(f"The setting {field.name} must be a {field.type} from 0 to {most:g}, not {value!r}.")
        for name in ("k", "temperature", "neo_temperature", "blocks"):
            if not getattr(self, name):
                raise InputError(f"The setting {name} must be above 0.")
        if not (self.rgb or self.depth or self.head):
            raise InputError("One of the settings rgb, depth and head must be on.")

    @property
    def learns(self) -> bool:
        return self.momentum > 0 or self.instant or self.learning_rate > 0

    def finished(self, steps: int) -> bool:
        return self.decay > 0 and steps >= self.warm_up + self.decay

    def rate_at(self, step: int) -> float:
        """The learning rate of update number `step`, counted from 1."""
        if step <= self.warm_up:
            return self.learning_rate * step / self.warm_up
        progress = (step - self.warm_up) / self.decay if self.decay else 0
        return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2


_TENT = Recipe("tent", instant=True, learning_rate=1.5e-5, ckd_weight=0)
RECIPES = {
    each.name: each
    for each in (
        Recipe("off"),
        Recipe(
            "continual",
            head=False,
            momentum=0.05,
            surprise=1.0,
            tolerance=2.5,
            learning_rate=0.05,
            ckd_weight=0.1,
            cohesion_weight=6.0,
            temperature=0.2,
            neo_temperature=0.5,
            threshold=0.3,
            pull=0.01,
            guard=True,
        ),
        Recipe("ftea", momentum=0.5, learning_rate=0.005, warm_up=100, decay=400),
        Recipe("stats", momentum=0.5),
        _TENT,
        replace(_TENT, name="dynamic", head=False, alpha=0.005, gamma=0.1, threshold=0.3),
        replace(
            _TENT,
            name="cotta",
            learning_rate=0.1,
            kernels=True,
            neo_weight=0,
            temperature=0.1,
            teacher=0.999,
            restore=0.01,
        ),
    )
}


def recipe(name: str, **settings: Any) -> Recipe:
    """A named recipe, with any of its settings changed: `recipe("continual", learning_rate=0)`.

    Where only text fits, as in an option or a parameter, they follow the name: `"continual,learning_rate=0"`.
    """
    name, *written = (part.strip() for part in str(name).casefold().split(","))
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    settings = {**dict(map(_setting, written)), **settings}
    known = [field.name for field in fields(Recipe)[1:]]
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(f"A recipe has no setting {unknown[0]!r}. It has {', '.join(known)}.")
    return replace(RECIPES[name], **settings)


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key.strip(), json.loads(value)
    except ValueError:
        raise InputError(f"Cannot read the setting {text!r}. Write it like k=2, pull=0.01 or guard=false.") from None
