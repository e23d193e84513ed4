"""What `ftea segment` can write for other tools. Each is opened at its first frame, and is whole once closed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, ClassVar, Protocol

import cv2
import numpy as np

from ftea_ros.outputs import bags
from ftea_ros.outputs.folders import write_image
from ftea_ros.outputs.messages import Messages, header_message, info_message
from ftea_ros.outputs.overlay import draw_overlay
from ftea_ros.segmenter import Segmentation
from ftea_ros.sources.samples import Sample


class Writer(Protocol):
    FILES: ClassVar[tuple[str, ...]]  # patterns for all that it writes

    def __init__(self, folder: Path, target_frame: str | None) -> None: ...

    def add(self, sample: Sample, result: Segmentation) -> None: ...

    def close(self) -> None: ...


class ResultBag:
    """The node's topics, and the CameraInfo that RViz needs beside them."""

    FILES: ClassVar[tuple[str, ...]] = bags.bag_files("results")

    def __init__(self, folder: Path, target_frame: str | None) -> None:
        self._bag, self._target_frame = bags.BagWriter(folder / "results"), target_frame

    def add(self, sample: Sample, result: Segmentation) -> None:
        header = header_message(bags.make, sample.stamp, sample.frame_id)
        made = Messages(bags.make, header, sample.frame, result, self._target_frame)
        topics = {
            f"/ftea/{name}": getattr(made, name) for name in ("labels", "instances", "overlay", "cloud", "markers")
        }
        self._bag.write(sample.stamp, {"/ftea/camera_info": info_message(bags.make, header, sample.frame), **topics})

    def close(self) -> None:
        self._bag.close()


class Video:
    """The overlay, at the rate of the first frames' stamps and the size of the first."""

    FILES: ClassVar[tuple[str, ...]] = ("overlay.mp4",)
    _TIMED = 6

    def __init__(self, folder: Path, target_frame: str | None) -> None:
        self._path, self._video = folder / self.FILES[0], cv2.VideoWriter()
        self._waiting: list[tuple[int, np.ndarray]] = []

    def add(self, sample: Sample, result: Segmentation) -> None:
        self._waiting.append((sample.stamp, draw_overlay(sample.frame.rgb, result.labels)))
        if self._video.isOpened() or len(self._waiting) == self._TIMED:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._video.release()

    def _flush(self) -> None:
        if self._waiting and not self._video.isOpened():
            gaps = np.diff([stamp for stamp, _ in self._waiting])
            rate = float(np.clip(round(1e9 / np.median(gaps[gaps > 0])), 1, 120)) if (gaps > 0).any() else 10.0
            self._size = tuple(side + side % 2 for side in self._waiting[0][1].shape[1::-1])  # MPEG-4 needs even sides
            if not self._video.open(
                str(self._path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), rate, self._size
            ):
                raise OSError(f"OpenCV could not write {self._path}. Was it built with FFmpeg?")
        for _, picture in self._waiting:
            self._video.write(cv2.cvtColor(cv2.resize(picture, self._size), cv2.COLOR_RGB2BGR))
        self._waiting.clear()


class Coco:
    """A data set with one category. Annotations are written as they come, so memory holds only the images' names."""

    FILES: ClassVar[tuple[str, ...]] = ("coco.json", "images/*.jpg")

    def __init__(self, folder: Path, target_frame: str | None) -> None:
        self._folder, self._file, self._count = folder, (folder / "coco.json").open("w"), 0
        self._images: list[dict[str, Any]] = []
        about = {"description": "Predicted by ftea_ros, and not checked by a person."}
        self._file.write(json.dumps({"info": about, "categories": [{"id": 1, "name": "object"}]})[:-1])
        self._file.write(', "annotations": [')

    def add(self, sample: Sample, result: Segmentation) -> None:
        (height, width), name = sample.frame.shape, f"images/{sample.name}.jpg"
        write_image(self._folder / name, sample.frame.rgb)
        self._images.append({"id": len(self._images) + 1, "file_name": name, "height": height, "width": width})
        columns = result.labels.ravel("F")
        for instance in result.instances:
            left, top, right, bottom = instance.box
            changes = np.flatnonzero(np.diff(columns == instance.id, prepend=False))
            annotation = {
                "id": self._count + 1,
                "image_id": len(self._images),
                "category_id": 1,
                "segmentation": {"size": [height, width], "counts": np.diff([0, *changes, columns.size]).tolist()},
                "bbox": [left, top, right - left, bottom - top],
                "area": instance.area,
                "iscrowd": 0,
                "score": instance.score,
                "track_id": instance.id,
            }
            self._file.write(",\n" * bool(self._count) + json.dumps(annotation))
            self._count += 1

    def close(self) -> None:
        with self._file:
            self._file.write(f'], "images": {json.dumps(self._images)}}}')


class GraspNet:
    """Contact-GraspNet's input."""

    FILES: ClassVar[tuple[str, ...]] = ("npz/*.npz",)

    def __init__(self, folder: Path, target_frame: str | None) -> None:
        self._folder = folder / "npz"
        self._folder.mkdir(exist_ok=True)

    def add(self, sample: Sample, result: Segmentation) -> None:
        frame, path = sample.frame, self._folder / f"{sample.name}.npz"
        np.savez(path, rgb=frame.rgb, depth=frame.depth, K=frame.intrinsics.matrix, segmap=result.labels)

    def close(self) -> None:
        pass
