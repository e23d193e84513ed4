"""Frame folders in the layouts of OSD, OCID and TOD."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ftea_ros.errors import InputError
from ftea_ros.frame import Frame, Intrinsics
from ftea_ros.sources.images import fit_depth
from ftea_ros.sources.pictures import read_picture

_PICTURES, _LOSSLESS = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"), (".png", ".tif", ".tiff")
_OCID_CAMERA = Intrinsics(570.3, 570.3, 319.5, 239.5)
_TOD_CAMERA = Intrinsics(579.4, 579.4, 319.5, 239.5)  # 45 degrees from top to bottom


@dataclass(frozen=True)
class StoredFrame:
    """The files of one frame. Nothing is read until asked for, so one bad frame spoils no other."""

    name: str
    colour: Path
    depth: Path | None
    annotation: Path | None
    camera: Path | Intrinsics
    first_object: int = 1  # lower labels are the floor and the table

    def frame(self) -> Frame:
        if self.depth is None:
            raise InputError(f"{self.colour} has no depth image of the same name.")
        rgb, depth = read_picture(self.colour, self.colour, colour=True), read_picture(self.depth, self.depth)
        if depth.dtype not in (np.uint16, np.float32):
            raise InputError(f"{self.depth} is not a depth image: it must have one channel of 16-bit millimetres.")
        camera = self.camera if isinstance(self.camera, Intrinsics) else _read_camera(self.camera, rgb.shape)
        return Frame(rgb, fit_depth(depth, rgb.shape), camera)

    def labels(self, frame: Frame) -> np.ndarray:
        """H x W object ids for the frame, 0 = background."""
        if self.annotation is None:
            raise InputError(f"{self.colour} has no label image of the same name.")
        labels = read_picture(self.annotation, self.annotation)
        if labels.ndim == 3 and (labels[..., :3] == labels[..., :1]).all():  # grey, saved as colour by an editor
            labels = labels[..., 0]
        if labels.shape != frame.shape:
            raise InputError(f"{self.annotation} has shape {labels.shape}, but must hold {frame.shape} object ids.")
        return np.where(labels < self.first_object, 0, labels).astype(np.int32)


def list_frames(folder: Path, intrinsics: Intrinsics | None = None) -> list[StoredFrame]:
    """The folder's frames in natural order (2 before 10). `intrinsics` overrides the folder's own."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a frame folder." if folder.exists() else f"{folder} does not exist.")
    frames = list(_osd(folder, intrinsics)) or list(_nested(folder, folder, intrinsics))
    if not frames:
        raise InputError(
            f"{folder} holds no frames. Expected image_color/NAME.png, disparity/NAME.png (16-bit millimetres) "
            "and camera.json, or the layout of OCID or TOD."
        )
    return sorted(frames, key=lambda frame: natural_order(frame.name))


def has_picture_folders(folder: Path) -> bool:
    return bool(_subfolders(folder).keys() & {"image_color", "rgb"})


def natural_order(name: str) -> list[int | str]:
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name.casefold()))]


def _visible(folder: Path | None) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")] if folder else []


def _subfolders(folder: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in _visible(folder) if path.is_dir()}


def _by_stem(folder: Path | None, suffixes: tuple[str, ...]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in _visible(folder):
        if path.suffix.casefold() in suffixes and found.setdefault(path.stem.casefold(), path) != path:
            raise InputError(f"{path} and {found[path.stem.casefold()].name} name the same frame. Remove one.")
    return found


def _osd(folder: Path, intrinsics: Intrinsics | None) -> Iterator[StoredFrame]:
    inside = _subfolders(folder)
    colours = _by_stem(inside.get("image_color"), _PICTURES)  # first, in case the folder is still being written
    depths, annotations = (_by_stem(inside.get(name), _LOSSLESS) for name in ("disparity", "annotation"))
    cameras, shared = _by_stem(inside.get("camera"), (".json",)), _by_stem(folder, (".json",)).get("camera")
    for stem, colour in colours.items():
        camera = intrinsics or cameras.get(stem) or shared
        if camera is None:
            raise InputError(f"{folder} has no camera.json with fx, fy, cx and cy. Add one, or give --intrinsics.")
        yield StoredFrame(colour.stem, colour, depths.get(stem), annotations.get(stem), camera)


def _nested(root: Path, folder: Path, intrinsics: Intrinsics | None) -> Iterator[StoredFrame]:
    """OCID's sequences and TOD's scenes, at any depth. Their stems repeat, so names start with the folder."""
    inside, prefix = _subfolders(folder), "".join(f"{part}_" for part in folder.relative_to(root).parts)
    camera = intrinsics or _by_stem(folder, (".json",)).get("camera")
    if "rgb" in inside and "depth" in inside:
        place = [part.casefold() for part in folder.resolve().parts[-5:]]
        ocid = re.fullmatch(r"seq\d+", place[-1]) or ("seq" in place[-1] and {"table", "floor"} & set(place))
        if not (camera or ocid):
            raise InputError(f"{folder} has no camera.json with fx, fy, cx and cy. Add one, or give --intrinsics.")
        first = (3 if "table" in place else 2) if ocid else 1
        depths, labels = _by_stem(inside["depth"], _LOSSLESS), _by_stem(inside.get("label"), _LOSSLESS)
        for stem, rgb in _by_stem(inside["rgb"], _PICTURES).items():
            yield StoredFrame(prefix + rgb.stem, rgb, depths.get(stem), labels.get(stem), camera or _OCID_CAMERA, first)
        return
    files = _by_stem(folder, _PICTURES) if any(folder.glob("[rR][gG][bB]_*")) else {}
    for stem, rgb in files.items():
        if view := re.fullmatch(r"rgb_(\d+)", stem):
            depth, annotation = files.get(f"depth_{view[1]}"), files.get(f"segmentation_{view[1]}")
            yield StoredFrame(prefix + rgb.stem, rgb, depth, annotation, camera or _TOD_CAMERA, 2)
    for child in inside.values():
        if not folder.resolve().is_relative_to(child.resolve()):  # a link back up would never end
            yield from _nested(root, child, intrinsics)


def _read_camera(path: Path, shape: tuple[int, ...]) -> Intrinsics:
    try:
        fields = {key.casefold(): value for key, value in json.loads(path.read_bytes()).items()}
        intrinsics = Intrinsics(fields["fx"], fields["fy"], fields["cx"], fields["cy"])
        size = float(fields.get("width", shape[1])), float(fields.get("height", shape[0]))
    except KeyError as error:
        raise InputError(f"{path} lacks {error}. It needs fx, fy, cx and cy, in pixels.") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} must be a JSON object with fx, fy, cx and cy: {error}") from error
    if size != (shape[1], shape[0]):
        raise InputError(f"{path} is for {size[0]:g}x{size[1]:g} images, but the image is {shape[1]}x{shape[0]}.")
    return intrinsics
