import numpy as np
import pytest
import torch

from ftea_ros import Segmenter
from ftea_ros.evaluation.metrics import average, score
from ftea_ros.grouping.masks import Masks, enlarge
from ftea_ros.grouping.pixels import label_pixels
from ftea_ros.network.base import Inputs


def test_working_only_at_boundaries_gives_what_working_everywhere_does(frozen, frame):
    network = frozen.network
    with torch.no_grad():
        fields = network(Inputs.of(frame, (240, 320)).to(frozen.device))
    scores = torch.rand(6, 8, 5, device=frozen.device).repeat_interleave(10, 0).repeat_interleave(10, 1)
    blocks = network.upsample(scores, fields, torch.arange(4800, device=frozen.device), (240, 320)).argmax(-1)
    everywhere = blocks.reshape(60, 80, 4, 4).transpose(1, 2).reshape(240, 320)
    assert (label_pixels(network, fields, scores, (240, 320))[0] == everywhere).all()


@pytest.mark.parametrize("factor", [2, 4.5])
def test_an_enlarged_disc_is_round_to_within_a_pixel(factor):
    def depth_inside(side):
        y, x = (np.mgrid[:side, :side] + 0.5) / side
        return (0.3 - np.hypot(x - 0.45, y - 0.52)).astype(np.float32) * side

    small, large = depth_inside(40), depth_inside(int(40 * factor))
    labels, windows = enlarge((small > 0).astype(np.uint8), np.abs(small), large.shape)
    assert np.abs(large[labels != (large > 0)]).max(initial=0) < 0.75
    assert labels[windows[1]].sum() == labels.sum()


def test_zooming_in_sharpens_boundaries(frozen, scenes):
    plain, refined = (
        average([score(segmenter.segment(frame).labels, truth) for frame, truth in scenes])
        for segmenter in (frozen, Segmenter(refine=True))
    )
    assert refined["boundary_f"] > plain["boundary_f"]
    assert refined["overlap_f"] > plain["overlap_f"] - 0.5


def test_a_small_mask_goes_only_if_it_is_in_doubt_and_touches_a_larger():
    labels = np.zeros((100, 100), np.uint8)
    labels[:20, 5:20], labels[:5, :5], labels[10:15, :5], labels[50:55, :5] = 1, 2, 3, 4
    masks = Masks(labels, dict.fromkeys((1, 2, 3, 4), np.s_[:, :]), [1.0, 0.5, 0.9, 0.5, 0.5])
    masks.drop_smaller_than(0.001)
    assert list(masks.windows) == [1, 2, 4] and set(np.unique(labels)) == {0, 1, 2, 4}
