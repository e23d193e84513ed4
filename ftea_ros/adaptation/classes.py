"""The same recipes for any network with BatchNorm2d that gives class scores, as in the continual paper."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from ftea_ros.adaptation.adapter import Adapter
from ftea_ros.adaptation.lesson import Scores
from ftea_ros.adaptation.recipes import Recipe, recipe
from ftea_ros.adaptation.status import Status

_ALL_CLASSES = 10**9


class ClassAdapter:
    """Adapts `network` in place. It takes B x C x H x W images, and gives B x classes x h x w logits.

    `backbone` names the modules that adapt under a recipe that leaves the head alone. NEO is here the entropy over
    all classes. With no centroids there is no cohesion, and with one stream there is no CKD, nor another stream to
    lean on within a `tolerance`.
    """

    def __init__(self, network: nn.Module, backbone: Sequence[nn.Module], adapt: Recipe | str = "continual") -> None:
        chosen = adapt if isinstance(adapt, Recipe) else recipe(adapt)
        self._network, self._instant = network.eval().requires_grad_(False), chosen.instant
        parts = [[network] if chosen.head else backbone]
        fitted = replace(chosen, k=_ALL_CLASSES, neo_temperature=1.0, tolerance=0.0, cohesion_weight=0.0)
        self._adapter = Adapter(network, parts, fitted)

    @torch.no_grad()
    def predict(self, images: Tensor) -> Tensor:
        """The logits. This never learns."""
        self._adapter.offer(_ClassLesson(self._network, images.clone()))
        with self._adapter.observing() if self._instant else nullcontext():
            return self._network(images)

    def adapt(self) -> Status:
        """Learn from the last images given to `predict`."""
        return self._adapter.step()

    def reset(self) -> None:
        self._adapter.reset()


@dataclass(frozen=True)
class _ClassLesson:
    network: nn.Module
    picture: Tensor
    roughness: float = 0.0

    def objection(self) -> str | None:
        return None

    def survey(self) -> None:
        self.network(self.picture)

    def labels(self) -> Tensor:
        return self.network(self.picture).argmax(1)

    def scores(self, seed: int, streams: bool) -> Scores | None:
        logits = _by_pixel(self.network(self.picture.clone()))  # the caller's may be from inference mode
        if not logits.isfinite().all():
            raise FloatingPointError
        classes = logits.argmax(1)
        return Scores(logits, None, classes, 1.0, 1.0) if len(classes.unique()) > 1 else None

    def augmented_scores(self) -> list[Tensor]:
        return [_by_pixel(self.network(self.picture.flip(3)).flip(3))]


def _by_pixel(logits: Tensor) -> Tensor:
    return logits.movedim(1, -1).flatten(0, -2)
