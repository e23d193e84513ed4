"""A mask for every object before an RGB-D camera, from a network that adapts to that camera as it runs."""

from __future__ import annotations

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ftea_ros.adaptation.recipes import Recipe, recipe
    from ftea_ros.errors import InputError
    from ftea_ros.frame import Frame, Intrinsics
    from ftea_ros.grouping.workspace import Workspace
    from ftea_ros.segmenter import Segmentation, Segmenter

__version__ = "0.1.0"
__all__ = ["Frame", "InputError", "Intrinsics", "Recipe", "Segmentation", "Segmenter", "Workspace", "recipe"]

# In a checkout this folder would hide the generated `ftea_ros.msg`, which is installed elsewhere.
__path__ = pkgutil.extend_path(__path__, __name__)

_MODULES = {
    "Frame": "frame",
    "InputError": "errors",
    "Intrinsics": "frame",
    "Recipe": "adaptation.recipes",
    "Segmentation": "segmenter",
    "Segmenter": "segmenter",
    "Workspace": "grouping.workspace",
    "recipe": "adaptation.recipes",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a program that only wants our messages does not wait for torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
