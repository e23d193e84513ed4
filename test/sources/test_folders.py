import json

import numpy as np
import pytest
from PIL import Image

from ftea_ros import InputError, Intrinsics
from ftea_ros.outputs.folders import write_frame, write_image
from ftea_ros.sources.folders import list_frames
from ftea_ros.sources.reading import Reading
from ftea_ros.sources.samples import Source

CAMERA = {"fx": 500, "fy": 501, "cx": 319.5, "cy": 239.5, "width": 640, "height": 480}


@pytest.fixture
def folder(tmp_path, scenes):
    write_frame(tmp_path, "a", *scenes[0])
    (tmp_path / "camera/a.json").unlink()
    (tmp_path / "camera.json").write_text(json.dumps(CAMERA))
    return tmp_path


def test_frames_come_back_as_written_and_in_natural_order(scene_folder, scenes):
    frames = list_frames(scene_folder)
    assert [stored.name for stored in frames] == [f"scene{index}" for index in range(12)]
    read, (frame, labels) = frames[10].frame(), scenes[10]
    assert np.array_equal(read.rgb, frame.rgb) and np.array_equal(frames[10].labels(read), labels)
    assert np.abs(read.depth - frame.depth).max() < 0.00051
    assert read.intrinsics == frame.intrinsics


def test_letter_case_stray_files_and_other_encodings_change_nothing(folder, scenes):
    frame, labels = scenes[0]
    Image.fromarray(frame.rgb).convert("RGBA").save(folder / "image_color/a.png")
    indexed = Image.fromarray(labels)
    indexed.putpalette(bytes(range(255, -1, -1)) * 3)
    indexed.save(folder / "annotation/a.png")
    (folder / "image_color/a.png").rename(folder / "image_color/A.PNG")
    for stray in ("._a.png", "Thumbs.db", "notes.txt"):
        (folder / "image_color" / stray).write_text("not a frame")
    (folder / "disparity").rename(folder / "Disparity")
    (folder / "camera.json").write_text(json.dumps(CAMERA), encoding="utf-16")
    (stored,) = list_frames(folder)
    read = stored.frame()
    assert np.array_equal(read.rgb, frame.rgb) and np.array_equal(stored.labels(read), labels)
    assert read.intrinsics == Intrinsics(500, 501, 319.5, 239.5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "camera.json").unlink(), "no camera.json"),
        (lambda f: (f / "camera.json").write_text("{"), "JSON object"),
        (lambda f: (f / "camera.json").write_text('{"fx": 500}'), "lacks 'fy'"),
        (lambda f: (f / "camera.json").write_text(json.dumps({**CAMERA, "width": 1280})), "1280x480"),
        (lambda f: (f / "disparity/a.png").unlink(), "no depth image"),
        (lambda f: (f / "disparity/a.png").write_bytes((f / "disparity/a.png").read_bytes()[:999]), "cannot be read"),
        (lambda f: write_image(f / "disparity/a.png", np.ones((480, 640), np.uint8)), "16-bit"),
        (lambda f: write_image(f / "image_color/a.jpg", np.ones((480, 640, 3), np.uint8)), "same frame"),
        (lambda f: (f / "image_color/a.png").unlink(), "no frames"),
    ],
)
def test_a_bad_folder_names_its_cause(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(InputError, match=cause):
        list_frames(folder)[0].frame()


@pytest.mark.parametrize(
    ("files", "name", "objects"),
    [
        ("ARID20/table/top/seq01/{}/x.png rgb depth label", "ARID20_table_top_seq01_x", [3]),
        ("YCB10/floor/top/mixed/seq2/{}/x.png rgb depth label", "YCB10_floor_top_mixed_seq2_x", [2, 3]),
        ("scene_00007/{}_00002.png rgb depth segmentation", "scene_00007_rgb_00002", [2, 3]),
    ],
)
def test_in_ocid_and_tod_the_floor_and_table_are_background(tmp_path, frame, files, name, objects):
    pattern, *parts = files.split()
    labels = np.resize(np.arange(4, dtype=np.uint8), frame.shape)
    for part, image in zip(parts, (frame.rgb, frame.millimetres(), labels), strict=True):
        write_image(tmp_path / pattern.format(part), image)
    (stored,) = list_frames(tmp_path)
    assert (stored.name, np.unique(stored.labels(stored.frame())).tolist()) == (name, [0, *objects])


@pytest.mark.parametrize("stray", ["metadata.yaml", "take2.mcap"])
def test_a_stray_part_of_a_bag_does_not_hide_the_frames(folder, stray):
    clean = [sample.name for sample in Source(folder, Reading())]
    (folder / stray).write_text("author: someone")
    assert [sample.name for sample in Source(folder, Reading())] == clean != []


def test_a_users_own_sequence_is_not_given_the_intrinsics_of_ocid(folder):
    (own := folder / "sequence_kitchen").mkdir()
    for old, new in (("image_color", "rgb"), ("disparity", "depth")):
        (folder / old).rename(own / new)
    with pytest.raises(InputError, match="--intrinsics"):
        list_frames(own)
