import os
from pathlib import Path

import numpy as np
import pytest

from ftea_ros import InputError, Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.network.weights import BUNDLED, BUNDLED_ZOOM, fingerprint
from ftea_ros.synthetic.shifts import SHIFTS

from .helpers import learn


@pytest.mark.parametrize("adapt", ["continual", "dynamic", "cotta", "ftea"])
def test_a_saved_state_carries_on_exactly(frames, tmp_path, adapt):
    first, second = Segmenter(device="cpu", adapt=adapt), Segmenter(device="cpu", adapt=adapt)
    learn(first, frames[:2])
    first.save_state(tmp_path / "state")
    second.load_state(tmp_path / "state")
    assert learn(second, frames[2:]) == learn(first, frames[2:])
    assert np.array_equal(first.embed(frames[0]), second.embed(frames[0]))


def test_a_foreign_or_damaged_state_is_refused(tmp_path):
    segmenter, path = Segmenter(), tmp_path / "state"
    Segmenter(BUNDLED_ZOOM).save_state(path)
    foreign = path.read_bytes()
    segmenter.save_state(path)
    own = path.read_bytes()
    flipped = own[:-4] + bytes([own[-4] ^ 1]) + own[-3:]
    for content, reason in [
        (foreign, "other weights"),
        (own[:-9], "damaged"),
        (flipped, "checksum"),
        (BUNDLED.read_bytes(), "holds ftea_ros weights"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=reason):
            segmenter.load_state(path)
    assert fingerprint(segmenter.network) == segmenter.weights_hash


def test_a_full_disk_leaves_the_old_state_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "state").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Segmenter().save_state(tmp_path / "state")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_state_of_the_first_release_opens_with_todays_weights_and_keeps_what_it_learned(scenes, frozen):
    """It was saved in format 1, with that release's weights, after 48 updates on noisy depth."""
    path, rng = Path(__file__).parents[1] / "reference/state-0.1.safetensors", np.random.default_rng(0)
    (segmenter := Segmenter()).load_state(path)
    noisy = [(SHIFTS["noisy_depth"](rng, frame, 5), truth) for frame, truth in scenes]
    before, after = (average([score(s.segment(f).labels, t) for f, t in noisy]) for s in (frozen, segmenter))
    assert segmenter.status.steps == 48 and after["overlap_f"] > before["overlap_f"] + 2
    with pytest.raises(InputError, match="other weights"):
        Segmenter(BUNDLED_ZOOM).load_state(path)
