"""An endless, repeatable stream of augmented training samples."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from torch.utils.data import Dataset

from ftea_ros.network.base import Inputs, Network
from ftea_ros.sources.folders import StoredFrame
from ftea_ros.training.augmentation import any_view, augment, close_view
from ftea_ros.training.faults import spoil
from ftea_ros.training.plan import Plan
from ftea_ros.training.targets import Targets, make_targets


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


class Samples(Dataset[tuple[Inputs, Targets]]):
    """Sample i depends on the seed and i alone, so a resumed or distributed run sees what a plain one would.

    The last `spoiled` samples of each batch come from one faulty camera.
    """

    def __init__(self, frames: list[StoredFrame], network: Network, plan: Plan, spoiled: int = 0) -> None:
        self.batch, self.spoiled = plan.batch, spoiled
        self.frames, self.stride, self.seed = frames, network.stride, plan.seed
        self.shape = (network.crop_side, network.crop_side) if plan.zoom_in else network.working_shape((480, 640))
        self.view = close_view if plan.zoom_in else any_view

    def __getitem__(self, index: int) -> tuple[Inputs, Targets]:
        epoch, place = divmod(index, len(self.frames))
        stored = self.frames[_order(self.seed, epoch, len(self.frames))[place]]
        rng, frame = np.random.default_rng([self.seed, epoch, place]), stored.frame()
        labels = stored.labels(frame)
        frame, labels = augment(rng, frame, labels, self.view(rng, labels, self.shape), self.shape)
        step, slot = divmod(index, self.batch)
        if slot >= self.batch - self.spoiled:
            frame = spoil(np.random.default_rng([self.seed, step, 0, 1]), rng, frame)
        inputs = Inputs(*(tensor[0] for tensor in Inputs.of(frame, self.shape)))
        return inputs, make_targets(rng, labels, self.stride)
