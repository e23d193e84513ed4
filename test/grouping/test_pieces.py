import numpy as np
import torch

from ftea_ros.grouping.cells import Groups
from ftea_ros.grouping.pieces import join_pieces
from ftea_ros.network.links import Cells, Linker, nearby_pairs
from ftea_ros.training.links import fit_linker


def three_in_a_row(order=(1, 2, 3)):
    torch.manual_seed(0)
    labels = torch.zeros(20, 30, dtype=torch.long)
    labels[5:15, 3:27] = torch.tensor(order).repeat_interleave(torch.tensor([10, 4, 10]))
    return Cells(*(torch.rand(20, 30, channels) for channels in (3, 3, 1, 7, 48))), labels


def test_the_chance_of_a_link_does_not_depend_on_the_order(frozen):
    linker = frozen.network.linker
    forward, backward = (nearby_pairs(*three_in_a_row(order), 4) for order in ((1, 2, 3), (3, 2, 1)))
    assert forward.indices.T.tolist() == [[1, 2], [1, 3], [2, 3]]
    chances = [linker(pairs.features.to(frozen.device)).cpu() for pairs in (forward, backward)]
    assert torch.allclose(chances[0], chances[1].flip(0), atol=0.3)


def test_a_lone_cell_is_no_part_of_a_border():
    cells, labels = three_in_a_row()
    stray = labels.clone()
    stray[9, 7] = 2
    clean, noisy = (nearby_pairs(cells, each, 4).features[0] for each in (labels, stray))
    length, depth_step, colour_step = -6, -3, -2
    assert noisy[[length, depth_step, colour_step]].tolist() == clean[[length, depth_step, colour_step]].tolist()


def test_a_sliver_does_not_chain_two_objects_together():
    cells, labels = three_in_a_row()
    groups = Groups(torch.eye(4)[labels], torch.ones(4))

    def joined(*logits):
        return (
            join_pieces(lambda _: torch.tensor(logits), cells, groups, 0.4).scores.argmax(-1)[10, [5, 14, 25]].tolist()
        )

    assert joined(-9.0, 9, -9) == [1, 2, 1]
    assert joined(3.0, -9, 1) == [1, 1, 2]


def test_fitting_learns_a_rule():
    linker = Linker()
    features = torch.from_numpy(np.random.default_rng(0).standard_normal((4000, len(linker.mean)), np.float32))
    assert (linker(features) < 0).all()
    fit_linker(linker, features[:3000], (features[:3000, -1] > 0).float(), torch.ones(3000))
    assert ((linker(features[3000:]) > 0) == (features[3000:, -1] > 0)).float().mean() > 0.8
