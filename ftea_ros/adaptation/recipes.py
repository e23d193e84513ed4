"""A recipe is a few settings over shared parts. Importing this does not import torch."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from ftea_ros.errors import InputError

_SHARES = ("momentum", "beta", "pull")


@dataclass(frozen=True)
class Recipe:
    """How BatchNorm follows the camera. The defaults change nothing.

    Attributes:
        momentum: how far the camera's statistics move towards each frame's.
        beta: the share of the camera's statistics in those that predictions use. The rest are the source model's.
        rgb: whether the colour stream adapts.
        depth: whether the depth stream adapts.
        head: whether the layers after the streams are added adapt too. They follow the scene more than the camera.
        learning_rate: of plain SGD on BatchNorm's scale and shift.
        warm_up: updates over which the rate rises from zero.
        decay: further updates over which it falls to zero along a cosine, after which learning stops. 0 never stops.
        neo_weight: of the entropy loss.
        ckd_weight: of the cross-modality loss.
        k: the nearest clusters that NEO counts.
        temperature: of CKD's softmax.
        pull: the share of their distance from the source that scale and shift give up at each update.
        guard: whether to skip frames that teach nothing, such as a repeat of the last or a covered lens.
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

    def __post_init__(self) -> None:
        for field in fields(self)[1:]:
            value: Any = getattr(self, field.name)
            kind = {"bool": bool, "int": Integral, "float": Real}[str(field.type)]
            most = 1 if field.name in _SHARES else 1e9
            if not (issubclass(type(value), kind) and 0 <= value <= most):
                raise InputError(f"The setting {field.name} must be a {field.type} from 0 to {most:g}, not {value!r}.")
        if not (self.k and self.temperature):
            raise InputError("The settings k and temperature must be above 0.")
        if not (self.rgb or self.depth):
            raise InputError("One of the settings rgb and depth must be on.")

    @property
    def learns(self) -> bool:
        return self.momentum > 0 or self.learning_rate > 0

    def finished(self, steps: int) -> bool:
        return self.decay > 0 and steps >= self.warm_up + self.decay

    def rate_at(self, step: int) -> float:
        """The learning rate of update number `step`, counted from 1."""
        if step <= self.warm_up:
            return self.learning_rate * step / self.warm_up
        progress = (step - self.warm_up) / self.decay if self.decay else 0
        return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2


RECIPES = {
    each.name: each
    for each in (
        Recipe("off"),
        Recipe(
            "continual",
            momentum=0.05,
            beta=0.8,
            rgb=False,
            head=False,
            learning_rate=1.0,
            neo_weight=0.1,
            pull=0.01,
            guard=True,
        ),
        Recipe("ftea", momentum=0.5, learning_rate=0.005, warm_up=100, decay=400),
        Recipe("stats", momentum=0.5),
    )
}


def recipe(name: str, **settings: Any) -> Recipe:
    """A named recipe, with any of its settings changed: `recipe("continual", learning_rate=0)`."""
    if str(name).casefold() not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    known = [field.name for field in fields(Recipe)[1:]]
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(f"A recipe has no setting {unknown[0]!r}. It has {', '.join(known)}.")
    return replace(RECIPES[name.casefold()], **settings)
