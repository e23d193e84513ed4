import pytest
import torch

from ftea_ros.adaptation.learned import Learned
from ftea_ros.adaptation.recipes import Recipe


def test_an_update_goes_against_the_gradient_and_is_pulled_towards_the_source():
    weight = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    learned = Learned([weight])
    learned.write(torch.tensor([3.0, 2.0]))
    gradient = learned.gradient((weight**2).sum())
    for pull, expected in ((0, [2.4, 1.6]), (0.25, [1.9, 1.6])):
        stepped = learned.stepped(learned.read(), gradient, Recipe("", learning_rate=0.1, pull=pull), 1)
        assert stepped.tolist() == pytest.approx(expected)
