"""What adaptation needs of one frame, whatever the network. `frames` and `classes` each supply it."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from torch import Tensor

NO_OBJECT = "No object is in view."


class Scores(NamedTuple):
    """N pixels' scores for K classes or clusters."""

    fused: Tensor
    streams: tuple[Tensor, Tensor] | None  # from colour alone and depth alone
    clusters: Tensor  # N: the one that each pixel was given
    sharpness: float  # times this, they are logits whose entropy means something
    usable: float  # the share of the frame that the pixels were drawn from


class Lesson(Protocol):
    """Each method runs the network as it stands."""

    @property
    def picture(self) -> Tensor:
        """B x C x H x W floats, for the guard."""

    @property
    def roughness(self) -> float:
        """Of its depth, as a multiple of the most that a sound camera shows. 0 if it has none."""

    def objection(self) -> str | None:
        """Why this frame is not fit to learn from, in words for an operator."""

    def survey(self) -> None:
        """Run the layers that adapt, so that they can be observed."""

    def labels(self) -> Tensor:
        """Each pixel's class or cluster."""

    def scores(self, seed: int, streams: bool) -> Scores | None:
        """None if all of the frame is one class. Later calls keep the first one's pixels and clusters."""

    def augmented_scores(self) -> list[Tensor]:
        """Those pixels' fused scores in changed copies of the frame."""
