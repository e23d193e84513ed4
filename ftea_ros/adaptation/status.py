"""What adaptation reports. `msg/AdaptationStatus.msg` has a field for each of these."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    """Measurements are those of the last update, and 0 before the first."""

    recipe: str
    state: str  # off, paused, waiting, adapting, skipped, rolled back or finished
    reason: str = ""  # why it did not learn, or rolled back
    steps: int = 0  # updates so far
    neo: float = 0.0  # bits
    ckd: float = 0.0  # nats
    shift: float = 0.0  # symmetric KL divergence of the frame's BatchNorm statistics from the source's
    beta: float = 0.0  # the camera's share in the statistics in use
    kept_pixels: float = 0.0  # the share of the frame that the losses were drawn from
    distance: float = 0.0  # root mean square change of the weights that learn, from the source
    resets: int = 0  # those asked for, and the guard's rollbacks
