"""Which frames are not worth learning from, and whether learning has gone wrong. None of it needs labels."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from ftea_ros.adaptation.lesson import Lesson

_BLOCK = 8  # pixels a side; sensor noise averages out over a block
_MIN_STRUCTURE = 0.2  # pure noise gives 1 / _BLOCK
_CHANGED_CONTRAST, _CHANGED_SHARE = 0.3, 0.02
_SETTLED, _SETTLED_IF_ROUGH = 0.3, 0.005  # divergences. Other scenes before a sound camera reach the first.
_CHECK_EVERY, _LEAP = 16, 0.004
_MIN_AGREEMENT = 0.6


def _blocks(picture: Tensor) -> Tensor:
    return functional.avg_pool2d(picture, _BLOCK)


def block_contrast(picture: Tensor) -> float:
    return float(_blocks(picture).std((2, 3)).mean())


class Guard:
    def __init__(self) -> None:
        self._last: Tensor | None = None

    def objection(self, lesson: Lesson) -> str | None:
        """Why this frame teaches nothing, in words for an operator. This runs before the network does."""
        if block_contrast(lesson.picture) < _MIN_STRUCTURE * float(lesson.picture[..., ::3, ::3].std((2, 3)).mean()):
            return lesson.objection() or "The colour image is noise. Check the camera's cable and gain."
        return lesson.objection()

    def is_repeat(self, lesson: Lesson, shortfall: float) -> bool:
        """Whether the view is the last one learned from, and the statistics already fit it. Else it is remembered.

        A fixed camera whose depth degrades, or whose light fades, shows the same view and still has much to teach.
        """
        blocks, settled = _blocks(lesson.picture), _SETTLED_IF_ROUGH if lesson.roughness > 1 else _SETTLED
        if shortfall < settled and self._last is not None and self._last.shape == blocks.shape:
            changed = torch.sub(blocks, self._last).abs().amax(1) > _CHANGED_CONTRAST * blocks.std((2, 3)).mean()
            if changed.float().mean() < _CHANGED_SHARE:
                return True
        self._last = blocks
        return False


def check_is_due(step: int, change: Tensor) -> bool:
    """A check costs two passes. Small updates cannot do much harm between two checks, and a large one gets its own."""
    return step % _CHECK_EVERY == 0 or bool(change.square().mean().sqrt() > _LEAP)


def collapse(learned: Tensor, unlearned: Tensor) -> str | None:
    """What is wrong, if the labels with the learned weights have little in common with those without them."""
    if (share := agreement(learned, unlearned)) >= _MIN_AGREEMENT:
        return None
    return (
        f"The masks agreed only {share:.0%} with those of the source weights, so these are back in use. "
        "If this recurs, lower learning_rate."
    )


def agreement(first: Tensor, second: Tensor) -> float:
    """From 0 to 1: each region's best F with a region of the other, so that lost, merged and ghost regions all count.

    Regions weigh by the root of their area, and the largest no more than the next: else the background would hide
    the loss of every object.
    """
    count = int(second.max()) + 1
    joint = torch.bincount((first * count + second).flatten(), minlength=(int(first.max()) + 1) * count).view(-1, count)
    areas = joint.sum(1), joint.sum(0)
    f = 2 * joint / (areas[0][:, None] + areas[1]).clamp(min=1)
    weights = (each.clamp(max=each.topk(min(2, int(each.count_nonzero()))).values[-1]).sqrt() for each in areas)
    return min(float(f.amax(1 - side) @ each / each.sum()) for side, each in enumerate(weights))
