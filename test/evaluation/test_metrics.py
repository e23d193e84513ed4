import json
from pathlib import Path

import numpy as np
import pytest

from ftea_ros.evaluation.metrics import score

REFERENCE = Path(__file__).parents[1] / "reference"
EXPECTED = json.loads((REFERENCE / "metric_cases.json").read_text())


@pytest.mark.parametrize("case", EXPECTED)
def test_matches_upstream(case):
    assert score(*np.load(REFERENCE / "metric_cases.npz")[case]) == pytest.approx(EXPECTED[case], abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_ids_do_not_matter_and_swapping_sides_swaps_precision_with_recall(seed):
    rng = np.random.default_rng(seed)
    one = rng.integers(0, 5, (7, 9)).repeat(13, 0).repeat(11, 1)
    other = np.roll(one, rng.integers(1, 4, 2), (0, 1))
    forward, backward = score(one, other), score(other, one)
    assert score(np.array([0, 900, 3, 65535, 7])[one], other) == pytest.approx(forward)
    for kind in ("overlap", "boundary"):
        assert forward[f"{kind}_precision"] == pytest.approx(backward[f"{kind}_recall"])
