"""UCN's mean shift written plainly, on every pixel. It is the oracle of the fast one."""

from collections import Counter

import torch
from torch.nn import functional


def dense_labels(pixels, first_seed, kappa=20.0, seeds=100, rounds=10, merge_distance=0.04):
    """A label for each of N x C unit vectors. The largest cluster is 0."""
    chosen, nearest = [first_seed], torch.full((len(pixels),), torch.inf)
    while len(chosen) < seeds:
        nearest = torch.minimum(nearest, (1 - pixels @ pixels[chosen[-1]]) / 2)
        chosen.append(int(nearest.argmax()))

    modes = pixels[chosen]
    for _ in range(rounds):
        modes = functional.normalize(torch.exp(kappa * (modes @ pixels.T)) @ pixels)

    clusters, made = {}, 0
    for mode in range(seeds):
        if mode not in clusters:
            gathered = torch.nonzero((1 - modes @ modes[mode]) / 2 <= merge_distance).flatten().tolist()
            votes = Counter(clusters[other] for other in gathered if other in clusters)
            cluster = max(sorted(votes), key=votes.get) if votes else made
            made += not votes
            clusters.update(dict.fromkeys(gathered, cluster))

    labels = torch.tensor([clusters[mode] for mode in range(seeds)])[(pixels @ modes.T).argmax(1)]
    largest = labels.bincount().argmax()
    return torch.where(labels == largest, 0, torch.where(labels == 0, largest, labels))


def upsampled(features, shape=(480, 640)):
    """C x h x w features as (H W) x C unit vectors."""
    layers = functional.interpolate(features[None].float(), shape, mode="bilinear", align_corners=True)
    return functional.normalize(layers[0].flatten(1).T.contiguous())
