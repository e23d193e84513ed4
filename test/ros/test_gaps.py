import threading

import torch
from torch import nn

from ftea_ros.ros.gaps import Gaps


def learning(gaps, patience):
    network = nn.Sequential(nn.Conv2d(1, 1, 1), nn.Conv2d(1, 1, 1))

    def learn():
        with gaps.only(network, patience):
            network(torch.zeros(1, 1, 2, 2))

    (thread := threading.Thread(target=learn, daemon=True)).start()
    return thread


def test_learning_waits_for_the_end_of_a_frame():
    with (gaps := Gaps()).frame():
        (thread := learning(gaps, patience=600)).join(0.3)
        assert thread.is_alive()
    thread.join(30)
    assert not thread.is_alive()


def test_learning_goes_ahead_when_no_gap_comes():
    with (gaps := Gaps()).frame():
        (thread := learning(gaps, patience=0.05)).join(30)
        assert not thread.is_alive()
