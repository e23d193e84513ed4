"""The statistics, pixel filter and guard, on a small network that gives class scores and has nothing to do with UCN."""

import torch
from torch import nn
from torch.nn import functional

from ftea_ros.adaptation.classes import ClassAdapter


def scenes(count, light=1.0):
    """Patches of three classes that differ in brightness, and each pixel's class."""
    classes = functional.interpolate(torch.randint(3, (count, 1, 8, 8)).float(), scale_factor=8)
    return light * (0.2 + 0.3 * classes + 0.05 * torch.randn(count, 3, 64, 64)), classes[:, 0].long()


def accuracy(predict):
    images, classes = scenes(4, light=0.3)
    return (predict(images).argmax(1) == classes).float().mean().item()


torch.manual_seed(0)
backbone = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
network = nn.Sequential(backbone, nn.Conv2d(8, 3, 1))
optimiser = torch.optim.Adam(network.parameters(), 0.05)
for _ in range(80):
    images, classes = scenes(4)
    functional.cross_entropy(network(images), classes).backward()
    optimiser.step()
    optimiser.zero_grad()

adapter = ClassAdapter(network, backbone=[backbone], adapt="continual")
frozen = accuracy(adapter.predict)
for _ in range(20):  # night falls
    adapter.predict(scenes(1, light=0.3)[0])
    status = adapter.adapt()
adapted = accuracy(adapter.predict)
print(
    f"In the dark: {frozen:.0%} frozen, {adapted:.0%} adapted; the filter kept {status.kept_pixels:.0%} of the pixels."
)
