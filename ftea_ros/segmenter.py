"""The one object behind the node, the command line and the Python API."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from ftea_ros.adaptation import saved
from ftea_ros.adaptation.adapter import Adapter
from ftea_ros.adaptation.frames import FrameLesson, adapting_parts
from ftea_ros.adaptation.recipes import Recipe, recipe
from ftea_ros.adaptation.status import Status
from ftea_ros.errors import InputError
from ftea_ros.frame import Frame
from ftea_ros.grouping.instances import Instance, describe
from ftea_ros.grouping.masks import find_masks
from ftea_ros.grouping.pixels import tile
from ftea_ros.grouping.stage import Stage
from ftea_ros.grouping.tracking import Tracker
from ftea_ros.grouping.workspace import Workspace
from ftea_ros.grouping.zoom import zoom_in
from ftea_ros.network.base import Inputs
from ftea_ros.network.devices import apart, choose_device, choose_precision
from ftea_ros.network.weights import BUNDLED_ZOOM, fingerprint, load_network


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: np.ndarray  # H x W uint16: each pixel's instance id, 0 = background
    instances: list[Instance]


class Segmenter:
    """Segments frames, and learns from them when asked.

    One thread may call `segment` while another calls `adapt`: a frame never waits for learning.

    Args:
        weights: a file of ours, or one of NVIDIA's UCN checkpoints. None gives the bundled `ucn-lite`.
        device: "auto" (the GPU if there is one), "cpu", "cuda" or "cuda:N".
        precision: "auto" (16 bits where that is faster), "float32", "bfloat16" or "float16".
        adapt: a recipe's name, or what `recipe()` returns.
        refine: whether a second network zooms in on each mask. It is slower, and never adapts.
        refine_weights: that network's file. None gives the bundled one.
        min_valid_depth: masks with a smaller share of depth are dropped. UCN uses 0.8, which also erases glass.
        workspace: objects outside it are left out.
    """

    def __init__(
        self,
        weights: Path | str | None = None,
        device: str = "auto",
        precision: str = "auto",
        adapt: Recipe | str = "continual",
        refine: bool = False,
        refine_weights: Path | str | None = None,
        min_valid_depth: float = 0.0,
        workspace: Workspace | None = None,
    ) -> None:
        if not 0 <= min_valid_depth <= 1:
            raise InputError(f"min_valid_depth is a share from 0 to 1, not {min_valid_depth}.")
        self.min_valid_depth, self.workspace = min_valid_depth, workspace or Workspace()
        self.recipe = adapt if isinstance(adapt, Recipe) else recipe(adapt)
        self.device = choose_device(device)
        self.dtype = choose_precision(precision, self.device)
        self.network = load_network(weights).to(self.device)
        self.weights_hash = fingerprint(self.network)
        self._first = Stage(self.network, self.dtype, graph=not self.recipe.instant)
        if refine_weights is not None and not refine:
            raise InputError("refine_weights is given, but refine is off. Turn it on, or leave the weights out.")
        self._refiner = (
            Stage(load_network(refine_weights or BUNDLED_ZOOM).to(self.device), self.dtype) if refine else None
        )
        self._learning_stream = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None
        self._tracker = Tracker()
        self._adapter = Adapter(
            self.network, adapting_parts(self.network, self.recipe), self.recipe, self._first.predictor.follow
        )

    @property
    def refines(self) -> bool:
        return self._refiner is not None

    @property
    def status(self) -> Status:
        """What the last `adapt`, `reset` or `load_state` left."""
        return self._adapter.status

    def segment(self, frame: Frame, aside: bool = False) -> Segmentation:
        """A mask for every object. This never learns, so the same frame and state give the same masks.

        An object keeps its id from call to call. With `aside`, the frame stands outside that sequence: its ids count
        from 1, and it is neither tracked nor learned from.
        """
        inputs, min_area = self._prepare(frame), self.network.clustering.min_area
        masks = find_masks(self._first(inputs)[0], frame.shape, min_area)
        if self._refiner:
            masks = zoom_in(self._refiner, frame, masks)
        if frame.ignore is not None:
            masks.labels[frame.ignore] = 0
        if self._refiner or frame.ignore is not None:
            masks.drop_smaller_than(min_area)
        ids = (Tracker() if aside else self._tracker).identify(frame, masks)
        labels, instances = np.zeros(frame.shape, np.uint16), []
        for label, window in masks.windows.items():
            mask = masks.labels[window] == label
            instance = describe(frame, mask, window, ids[label], masks.scores[label])
            if instance.valid_depth >= self.min_valid_depth and self.workspace.holds(instance.centroid, frame.pose):
                instances.append(instance)
                np.copyto(labels[window], instance.id, where=mask)
        if not aside:
            reduced = self.dtype == torch.bfloat16
            self._adapter.offer(FrameLesson(self.network, inputs, frame.ignore, masks.labels, reduced, self.recipe))
        return Segmentation(labels, instances)

    def adapt(self) -> Status:
        """Learn from the last frame given to `segment`. The change holds from the next one."""
        with apart(self._learning_stream):
            return self._adapter.step()

    def pause(self) -> None:
        """Until `resume`, `adapt` changes nothing. What was learned stays in use."""
        self._adapter.pause(True)

    def resume(self) -> None:
        self._adapter.pause(False)

    @torch.no_grad()
    def embed(self, frame: Frame) -> np.ndarray:
        """H x W x C float32 unit vectors. Pixels of one object, or one piece of it, lie close together."""
        network, inputs = self._first.network, self._prepare(frame)
        fields, shape = self._first.predictor(inputs.to(self.device)), inputs.shape
        vectors = network.vectors(fields.fused[0])
        blocks = network.upsample(vectors, fields, torch.arange(vectors.shape[:2].numel(), device=self.device), shape)
        image = tile(blocks, vectors.shape[:2], shape)
        layers = functional.interpolate(image[None].permute(0, 3, 1, 2), frame.shape, mode="bilinear")
        embeddings = layers[0].permute(1, 2, 0)
        return functional.normalize(embeddings, dim=-1, out=embeddings).cpu().numpy()

    def reset(self, keep_ids: bool = False) -> None:
        """Forget all adaptation. The model is again the loaded one, bit for bit, and ids start again from 1."""
        self._adapter.reset()
        if not keep_ids:
            self._tracker = Tracker()

    def save_state(self, path: Path | str) -> None:
        """Write what adaptation has learned. A kill or a full disk leaves an earlier file whole."""
        saved.write(Path(path).expanduser(), self._adapter.state(), self.weights_hash)

    def load_state(self, path: Path | str) -> None:
        """Carry on from `save_state`. Another model's state, or a damaged file, is refused and changes nothing."""
        self._adapter.restore(saved.read(Path(path).expanduser(), self.weights_hash, self._adapter.norms.source))

    def _prepare(self, frame: Frame) -> Inputs:
        if not isinstance(frame, Frame):
            raise InputError(f"Expected Frame(rgb, depth, intrinsics), got {type(frame).__name__}.")
        return Inputs.of(frame, self.network.working_shape(frame.shape), mend=self.network.mends)
