"""The node's settings, declared once: its parameters and the launch arguments are made from these.

The launch file imports this under ROS's own Python, which has NumPy and no torch.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ftea_ros.adaptation.recipes import RECIPES
from ftea_ros.grouping.workspace import Workspace
from ftea_ros.sources.pairing import MAX_GAP


def _setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    return field(
        default=default, metadata={"description": description, "limits": limits, "choices": choices, "live": live}
    )


@dataclass(frozen=True)
class Settings:
    weights: str = _setting("", "A weights file. Empty means the bundled ucn-lite.")
    device: str = _setting("auto", "auto (the GPU if there is one), cpu, cuda or cuda:N.")
    precision: str = _setting("auto", "auto, float32, bfloat16 or float16.")
    adapt: str = _setting("continual", f"The adaptation recipe: {', '.join(RECIPES)}. Settings may follow: ftea,k=1")
    adapt_budget: float = _setting(
        0.15, "The share of the time that one core may spend learning.", (0.01, 1), live=True
    )
    adapt_paused: bool = _setting(False, "Learn nothing for now. What was learned stays.", live=True)
    refine: bool = _setting(False, "Zoom in on each mask with a second network. Several times slower.")
    refine_weights: str = _setting("", "The second network's weights. Empty means the bundled ones.")
    min_valid_depth: float = _setting(
        0.0, "Drop masks with less depth than this share. UCN uses 0.8.", (0, 1), live=True
    )
    target_frame: str = _setting("", "The frame for 3D results, through tf2. Empty means the camera's own.")
    workspace: tuple[float, ...] = _setting(
        (0.0,) * 6,
        "Keep objects in this box of that frame: least x, y, z, greatest x, y, z. Zeros mean all.",
        live=True,
    )
    min_depth: float = _setting(0.0, "Leave out objects nearer than this, in metres.", (0, 100), live=True)
    max_depth: float = _setting(100.0, "Leave out objects farther than this, in metres.", (0, 100), live=True)
    ignore_file: str = _setting("", "A picture that is not black where the robot's own body shows.")
    use_ignore_topic: bool = _setting(False, "Take that mask from the topic ignore_mask, frame by frame.")
    on_demand: bool = _setting(False, "Segment only when ~/segment is called.", live=True)
    max_rate: float = _setting(0.0, "The most frames a second. 0 means as many as come.", (0, 1000), live=True)
    state_file: str = _setting("", "Where ~/save_adaptation writes. If it exists, the node starts from it.", live=True)
    threads: int = _setting(0, "CPU threads for a frame. 0 means half the cores, up to 4.", (0, 256))
    color_transport: str = _setting("raw", "raw or compressed.", choices=("raw", "compressed"))
    depth_transport: str = _setting(
        "raw", "raw, compressedDepth or compressed.", choices=("raw", "compressedDepth", "compressed")
    )
    use_points: bool = _setting(False, "Read an organised PointCloud2 from the topic points, in place of images.")
    ucn_topics: bool = _setting(False, "Also publish the UCN node's seg_label, seg_label_refined and seg_image.")
    max_pair_gap: float = _setting(MAX_GAP, "The most that colour and depth stamps may differ, in seconds.", (0, 10))
    autostart: bool = _setting(True, "Configure and activate at start. Turn it off under a lifecycle manager.")

    def space(self) -> Workspace:
        return Workspace(self.workspace if any(self.workspace) else None, (self.min_depth, self.max_depth))  # type: ignore[arg-type]
