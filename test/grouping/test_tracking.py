from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import ndimage

from benchmarks.geometry import ids_kept
from ftea_ros import Frame, Intrinsics, Segmenter
from ftea_ros.grouping.masks import Masks
from ftea_ros.grouping.tracking import Tracker
from ftea_ros.sources.folders import list_frames
from ftea_ros.synthetic.meshes import turn
from ftea_ros.synthetic.scenes import compose, photograph
from ftea_ros.synthetic.sequences import sliding

RED, GREEN = (200, 30, 30), (30, 200, 30)


def squares(tracker, *things):
    """The ids given to squares of (left, top, side, colour)."""
    rgb, labels = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.uint8)
    for label, (left, top, side, colour) in enumerate(things, 1):
        rgb[top : top + side, left : left + side], labels[top : top + side, left : left + side] = colour, label
    masks = Masks(labels, dict(enumerate(ndimage.find_objects(labels), 1)), [])
    return list(tracker.identify(Frame(rgb, np.ones((240, 320)), Intrinsics(300, 300, 160, 120)), masks).values())


def test_identical_objects_in_a_moving_row_keep_their_ids():
    tracker = Tracker()
    for step in range(6):
        assert squares(tracker, *[(20 * step + 45 * place, 100, 30, RED) for place in range(3)]) == [1, 2, 3]


def test_an_id_outlasts_a_short_occlusion_but_not_a_long_one():
    tracker, small, cover = Tracker(), (100, 100, 30, RED), (70, 70, 90, GREEN)
    assert squares(tracker, small) == [1]
    assert [squares(tracker, cover) for _ in range(10)] == [[2]] * 10
    assert squares(tracker, small) == [1]
    assert [squares(tracker) for _ in range(40)] == [[]] * 40
    assert squares(tracker, small) == [3]


def test_ids_wrap_round_past_those_in_use():
    tracker, stays = Tracker(), (10, 10, 30, RED)
    squares(tracker, stays)
    tracker._newest = 65534
    assert squares(tracker, stays, (100, 100, 30, GREEN), (200, 200, 30, GREEN)) == [1, 65535, 2]


def test_tracking_changes_no_pixel(scenes):
    segmenter = Segmenter(adapt="off")
    for frame, _ in scenes[:4]:
        tracked, alone = segmenter.segment(frame), segmenter.segment(frame, aside=True)
        assert len(np.unique(tracked.labels.astype(int) * 1000 + alone.labels)) == len(alone.instances) + 1
        assert len(tracked.instances) == len(alone.instances)


def test_ids_stay_on_objects_that_move_two_thirds_of_their_width_a_frame():
    kept = []
    for seed in range(4):
        rng, segmenter, named = np.random.default_rng([77, seed]), Segmenter(adapt="off"), []
        for frame, truth in sliding(rng, compose(rng, (320, 240), "floor", 3), 5, 2 / 3):
            labels, seen = segmenter.segment(frame).labels, np.flatnonzero(np.bincount(truth.ravel()) > 300)[1:]
            named.append({thing: np.bincount(labels[truth == thing]).argmax() for thing in seen})
        kept += [
            before[thing] == after[thing] > 0
            for before, after in pairwise(named)
            for thing in before.keys() & after.keys()
        ]
    assert len(kept) > 25 and np.mean(kept) >= 0.95


def in_the_video(shared, precision):
    segmenter = Segmenter(adapt="off", precision=precision)
    results = [segmenter.segment(stored.frame()) for stored in list_frames(shared / "data/video")]
    return results, [stays for stays, score in ids_kept(results) if score > 0.8]


def test_confident_masks_mostly_keep_their_ids_in_a_real_video(shared):
    """Not all do: the camera moves fast, and clutter and the image's edge are cut up anew in each frame."""
    _, kept = in_the_video(shared, "bfloat16")  # the share moves by 0.01 with the number type
    assert len(kept) > 150 and np.mean(kept) > 0.85


def test_nearly_all_ids_that_could_be_kept_in_a_real_video_are(shared):
    results, kept = in_the_video(shared, "float32")
    covers = [
        after.labels[before.labels == instance.id]
        for before, after in pairwise(results)
        for instance in before.instances
        if instance.score > 0.8
    ]
    keepable = sum(np.bincount(cover)[1:].max(initial=0) > 0.3 * cover.size for cover in covers)
    assert keepable > 150 and sum(kept) > 0.98 * keepable


def test_with_poses_objects_keep_their_ids_when_the_camera_looks_away_and_back():
    rng, segmenter = np.random.default_rng([1234, 1]), Segmenter(adapt="off")
    scene = compose(rng, (320, 240), "floor", 4, close_ups=False)

    def view(yaw, roll=0.0):
        camera = replace(scene.camera, rotation=turn(2, yaw) @ scene.camera.rotation @ turn(2, roll))
        frame, truth = photograph(np.random.default_rng(0), replace(scene, camera=camera))
        return replace(frame, pose=camera.pose), truth

    def ids(frame, truth):
        labels = segmenter.segment(frame).labels
        return [
            np.bincount(labels[truth == thing]).argmax()
            for thing in np.flatnonzero(np.bincount(truth.ravel()) > 200)[1:]
        ]

    before, away = ids(*view(0)), view(np.pi)
    assert not any(ids(*away) for _ in range(40))
    assert ids(*view(0, roll=np.pi)) == before and len(set(before) - {0}) >= 2
