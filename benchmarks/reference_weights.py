"""The seeded stand-in for an NVIDIA checkpoint that `test/reference/ucn_forward.json` was computed with."""

from pathlib import Path

import numpy as np
import torch

KEYS = Path(__file__).parents[1] / "test/reference/ucn_keys.txt"


def reference_weights():
    tensors = {}
    for seed, line in enumerate(KEYS.read_text().splitlines()):
        key, shape = line.split()
        if shape == "scalar":
            tensors[key] = torch.tensor(0)
            continue
        noise = np.random.default_rng(seed).standard_normal([int(side) for side in shape.split("x")])
        if noise.ndim == 4:
            values = noise / np.sqrt(noise[0].size)
        else:
            values = 1 + 0.1 * np.abs(noise) if key.endswith(("weight", "running_var")) else 0.1 * noise
        tensors[key] = torch.from_numpy(values).float()
    return tensors
