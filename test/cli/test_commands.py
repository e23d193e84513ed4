import json
import shutil

import cv2
import numpy as np
import pytest

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import score
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.scenes import generate


def test_segment_writes_what_the_api_gives(ftea, folder, tmp_path):
    assert ftea("segment", folder, "--out", tmp_path)[0] == 0
    segmenter, lines = Segmenter(), map(json.loads, (tmp_path / "instances.jsonl").read_text().splitlines())
    for stored, line in zip(list_frames(folder), lines, strict=True):
        result, written = segmenter.segment(stored.frame()), cv2.imread(f"{tmp_path}/labels/{stored.name}.png", -1)
        segmenter.adapt()
        assert written.dtype == np.uint16 and np.array_equal(written, result.labels)
        assert (line["frame"], [each["area"] for each in line["instances"]]) == (
            stored.name,
            [each.area for each in result.instances],
        )
        assert cv2.imread(f"{tmp_path}/overlay/{stored.name}.jpg").shape == (480, 640, 3)


def test_objects_with_no_depth_are_valid_json(ftea, folder, tmp_path):
    cv2.imwrite(f"{folder}/disparity/scene0.png", np.zeros((480, 640), np.uint16))
    ftea("segment", folder, "--out", tmp_path)
    first = json.loads((tmp_path / "instances.jsonl").read_text().splitlines()[0])
    assert first["instances"][0]["centroid"] == [None] * 3


@pytest.mark.parametrize(("command", "result"), [("segment", "instances.jsonl"), ("eval", "metrics.json")])
def test_earlier_results_stay_unless_asked_and_a_bad_frame_costs_no_other(ftea, folder, tmp_path, command, result):
    (tmp_path / result).write_text("earlier")
    status, output = ftea(command, folder, "--out", tmp_path)
    assert (status, (tmp_path / result).read_text()) == (1, "earlier") and "--overwrite" in output
    (folder / "disparity/scene1.png").write_text("broken")
    status, output = ftea(command, folder, "--out", tmp_path, "--overwrite")
    assert status == 1 and "scene1.png cannot be read" in output
    written = (tmp_path / result).read_text()
    assert (
        '"scene0"' in written
        and '"scene2"' in written
        and '"frame": "scene1"' not in written
        and not written.startswith("earlier")
    )


def test_eval_scores_each_frame_before_learning_from_it_and_keeps_names_as_text(ftea, folder, tmp_path, frozen):
    folder = folder.rename(tmp_path / "<script>[red]")
    status, output = ftea("eval", folder, "--out", tmp_path, "--adapt", "off", "--adapt", "stats")
    frames = json.loads((tmp_path / "metrics.json").read_text())["sources"][0]["frames"]
    stored = list_frames(folder)[0]
    expected = score(frozen.segment(stored.frame()).labels, stored.labels(stored.frame()))
    assert status == 0 and frames["off"][0]["scores"] == frames["stats"][0]["scores"] == expected
    assert frames["off"][2]["scores"] != frames["stats"][2]["scores"]
    page = (tmp_path / "report.html").read_text()
    assert "<script>[red]" in output and "&lt;script&gt;[red]" in page and "<script" not in page


def test_eval_without_labels_claims_no_accuracy(ftea, folder, tmp_path):
    shutil.rmtree(folder / "annotation")
    status, output = ftea("eval", folder, "--out", tmp_path)
    assert status == 0 and "accuracy is unknown" in output
    assert "overlap_f" not in (tmp_path / "metrics.json").read_text()


def test_synth_writes_the_generators_scenes(ftea, tmp_path):
    assert ftea("synth", "--out", tmp_path, "--count", 3, "--seed", 4, "--size", 160, 120, "--workers", 1)[0] == 0
    frames = list_frames(tmp_path)
    assert len(frames) == 3 and np.array_equal(frames[2].frame().rgb, generate((4, 2), (160, 120))[0].rgb)
    assert ftea("synth", "--out", tmp_path)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("segment absent --out out", "absent does not exist"),
        ("eval frames --out out --adapt sometimes", "no recipe"),
        ("segment frames --out out --weights frames/camera/scene0.json", "scene0.json"),
        ("segment frames --out frames/camera/scene0.json", "File exists"),
        ("segment frames --out out --workspace 1 1 1 0 2 2", "least x y z"),
        ("segment frames --out out --target-frame base", "no poses"),
        ("segment frames --out out --adapt ftea,k", "Write it like k=2"),
        ("synth --out out --drift rain", "no shift"),
        ("synth --out out --layout moon", "no layout"),
        ("train frames --out out --network unet", "no network"),
    ],
)
def test_a_mistake_gets_a_message_not_a_traceback(ftea, folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder.parent)
    status, output = ftea(*arguments.split())
    assert status == 1 and cause in output
