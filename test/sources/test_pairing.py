import importlib

import numpy as np
import pytest

from ftea_ros.sources.pairing import Pairer

PERIOD = 33_333_333


@pytest.fixture(params=["ours", "message_filters"])
def pairs_of(request):
    """Both pairers are held to the same pairs."""
    pairer = Pairer(0.05)
    if request.param == "message_filters":
        pytest.importorskip("message_filters", reason="PyPI's ROS 2 has no message_filters")
        pairer = importlib.import_module("ftea_ros.ros.pairing").live_pairer(0.05)
        assert type(pairer) is not Pairer
    return lambda events: [pair for stream, stamp in events if (pair := pairer.add(stream, stamp, stamp))]


def in_step(stamps, offset=0):
    return [event for stamp in stamps for event in (("colour", stamp), ("depth", stamp + offset))]


@pytest.mark.parametrize("offset", [0, 5_000_000, -12_000_000])
def test_each_pair_comes_as_soon_as_it_is_whole(pairs_of, offset):
    stamps = [index * PERIOD for index in range(1, 9)]
    assert pairs_of(in_step(stamps, offset)) == [(stamp, stamp + offset) for stamp in stamps]


@pytest.mark.parametrize("seed", range(20))
def test_loss_and_lag_never_pair_different_moments(pairs_of, seed):
    rng = np.random.default_rng(seed)
    sent = {stream: [i * PERIOD for i in range(200) if i < 3 or rng.random() > 0.15] for stream in ("colour", "depth")}
    lag = {"colour": 0, "depth": rng.uniform(-5, 5) * PERIOD}
    events = sorted(((stream, stamp) for stream in sent for stamp in sent[stream]), key=lambda e: e[1] + lag[e[0]])
    assert pairs_of(events) == [(stamp, stamp) for stamp in sent["colour"] if stamp in sent["depth"]]


def test_a_bag_that_loops_loses_nothing(pairs_of):
    stamps = [index * PERIOD for index in range(30)] * 3
    assert len(pairs_of(in_step(stamps))) == 90


def test_a_camera_that_never_stamps_still_pairs(pairs_of):
    assert len(pairs_of(in_step([0] * 5))) == 5


def test_slow_depth_takes_the_nearest_colour(pairs_of):
    events = [(stream, i * PERIOD) for i in range(12) for stream in ("colour", "depth")[: 1 + (i % 3 == 0)]]
    assert pairs_of(events) == [(i * PERIOD, i * PERIOD) for i in (0, 3, 6, 9)]


def test_stamps_too_far_apart_give_no_pair_but_say_how_far():
    pairer = Pairer(0.05)
    assert [pairer.add(stream, stamp, stamp) for stream, stamp in in_step([0], 2 * 10**9)] == [None, None]
    assert pairer.gap == 2 * 10**9


def test_after_a_restart_nothing_from_before_it_is_paired():
    pairer = Pairer(0.05)
    assert pairer.add("colour", 10**9, "old") is None and pairer.add("colour", 0, "new") is None
    assert pairer.add("depth", 10**9, "depth") is None
