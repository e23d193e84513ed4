import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.accuracy import box_filling_the_frame
from ftea_ros import Frame, InputError, Intrinsics, Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.scenes import generate


def mean_scores(segmenter, samples):
    return average([score(segmenter.segment(frame).labels, truth) for frame, truth in samples])


def test_finds_the_objects_of_generated_scenes(frozen, scenes):
    assert mean_scores(frozen, scenes)["overlap_f"] > 85


@pytest.mark.parametrize(("refine", "least"), [(False, (93, 88, 93)), (True, (94, 88, 94))])
def test_beats_the_best_published_scores_on_real_frames(shared, refine, least):
    segmenter, scores = Segmenter(refine=refine), []
    for stored in list_frames(shared / "data/osd"):
        frame = stored.frame()
        scores.append(score(segmenter.segment(frame).labels, stored.labels(frame)))
        segmenter.adapt()
    means = average(scores)
    assert np.greater([means["overlap_f"], means["boundary_f"], means["f75"]], least).all()


def test_the_same_frame_and_state_give_the_same_labels(frozen, scenes):
    segmenter = Segmenter()
    first = segmenter.segment(scenes[0][0]).labels
    segmenter.segment(scenes[1][0])
    assert np.array_equal(segmenter.segment(scenes[0][0]).labels, first)
    assert np.array_equal(frozen.segment(scenes[0][0], aside=True).labels, first)


def test_instances_describe_the_labels(frozen, frame):
    result = frozen.segment(frame)
    assert [0] + sorted(instance.id for instance in result.instances) == np.unique(result.labels).tolist()
    for instance in result.instances:
        rows, columns = np.nonzero(result.labels == instance.id)
        assert instance.box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert instance.area == len(rows)
        assert instance.valid_depth == pytest.approx((frame.depth[rows, columns] > 0).mean())
        assert 0 < instance.score <= 1


@pytest.mark.parametrize("size", [(128, 96), (333, 257), (480, 640), (848, 480), (1920, 1080)])
def test_any_size_works(frozen, size):
    frame, truth = generate((1234, 0), size, "table", 3)
    labels = frozen.segment(frame).labels
    assert labels.shape == truth.shape
    assert score(labels > 0, truth > 0)["overlap_f"] > 75


def test_a_crop_whose_principal_point_is_outside_it(frozen, scenes):
    frame, truth = max(scenes, key=lambda scene: np.count_nonzero(np.bincount(scene[1][:, 330:].ravel()) > 2000))
    k = frame.intrinsics
    crop = Frame(frame.rgb[:, 330:], frame.depth[:, 330:], replace(k, cx=k.cx - 330))
    assert score(frozen.segment(crop).labels > 0, truth[:, 330:] > 0)["overlap_f"] > 75


def test_a_frame_with_no_depth_has_masks_but_no_positions(frozen, frame):
    instances = frozen.segment(Frame(frame.rgb, np.zeros(frame.shape), frame.intrinsics)).instances
    assert instances
    assert all(instance.valid_depth == 0 and np.isnan(instance.centroid).all() for instance in instances)


@pytest.mark.parametrize("layout", ["table", "bin", "shelf"])
def test_an_empty_place_has_no_objects(frozen, layout):
    assert [frozen.segment(generate((99, seed), layout=layout, objects=0)[0]).instances for seed in range(3)] == [
        []
    ] * 3


def test_a_box_that_fills_the_frame_is_an_object(frozen):
    measured = [(frame, truth) for frame, truth in map(box_filling_the_frame, range(6)) if frame.depth.mean() > 0.02]
    assert mean_scores(frozen, measured)["f75"] == 100


def test_an_object_with_no_depth_keeps_its_mask_unless_asked(frozen, scenes):
    frame, truth = scenes[0]
    glass = truth == np.bincount(truth[truth > 0]).argmax()
    frame = replace(frame, depth=frame.depth * ~glass)
    assert score(frozen.segment(frame).labels, glass)["f75"] == 100
    assert score(Segmenter(min_valid_depth=0.8).segment(frame).labels, glass)["f75"] == 0


def test_ignored_pixels_join_nothing_and_teach_nothing(scenes):
    (frame, truth), outcomes = scenes[0], []
    ignore = truth == np.bincount(truth[truth > 0]).argmax()
    for fill in (0, 200):
        rgb, depth = np.where(ignore[..., None], np.uint8(fill), frame.rgb), np.where(ignore, fill / 300, frame.depth)
        segmenter = Segmenter()
        labels = segmenter.segment(Frame(rgb, depth, frame.intrinsics, ignore=ignore)).labels
        assert labels.any() and not labels[ignore].any()
        outcomes.append((labels.tobytes(), segmenter.adapt()))
    assert outcomes[0] == outcomes[1]


def test_embeddings_are_unit_vectors_that_gather_by_object(frozen, scenes):
    frame = scenes[1][0]
    embeddings, labels = frozen.embed(frame), frozen.segment(frame, aside=True).labels
    assert embeddings.shape[:2] == frame.shape
    assert np.allclose(np.linalg.norm(embeddings, axis=2), 1, atol=1e-4)
    means = np.stack([embeddings[labels == label].mean(0) for label in np.unique(labels)])
    assert ((embeddings @ means.T).argmax(2) == labels).mean() > 0.99


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_reduced_precision_agrees_with_float32(scenes, device, precision):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    exact = Segmenter(device="cpu", precision="float32")
    samples = [(frame, exact.segment(frame).labels) for frame, _ in scenes[:6]]
    assert mean_scores(Segmenter(device=device, precision=precision), samples)["overlap_f"] > 98


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"device": "gpu"}, "no device 'gpu'"),
        ({"device": "cuda:99"}, "GPUs"),
        ({"precision": "int4"}, "no precision"),
        ({"adapt": "sometimes"}, "no recipe"),
        ({"weights": "absent.pth"}, "no weights file"),
        ({"refine_weights": "absent.pth"}, "refine is off"),
    ],
)
def test_a_bad_option_names_its_cause(option, cause):
    with pytest.raises(InputError, match=cause):
        Segmenter(**option)


def test_hostile_depth_gives_a_result_and_a_finite_model():
    segmenter, rng = Segmenter(adapt="ftea"), np.random.default_rng(0)
    for share in (1e-4, 0.01, 1):
        depth = 10 ** rng.uniform(-30, 2, (96, 128)) * (rng.random((96, 128)) < share)
        frame = Frame(rng.integers(0, 256, (96, 128, 3), np.uint8), depth, Intrinsics(10, 1e5, -1e4, 1e4))
        assert segmenter.segment(frame).labels.shape == (96, 128)
        segmenter.adapt()
        assert np.isfinite(segmenter.embed(frame)).all()


def test_names_and_settings_import_without_torch():
    code = "import sys, ftea_ros.cli; from ftea_ros import Frame, recipe; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
