"""The losses, as pure functions. Equation numbers are FTEA's (Zhang et al., 2023)."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional


def similarities(embeddings: Tensor, clusters: Tensor) -> Tensor:
    """N x K cosines between N x C embeddings and the centroids of their clusters (eq. 1 and 5).

    `clusters` numbers them from 0 to K - 1, with none empty. The gradient reaches the centroids too.
    """
    sums = functional.one_hot(clusters).to(embeddings.dtype).T @ embeddings
    return functional.normalize(embeddings, dim=1) @ functional.normalize(sums, dim=1).T


def neo(similarity: Tensor, k: int = 2) -> Tensor:
    """The non-parametric entropy of each of N pixels, in bits, over its k nearest clusters (eq. 4 and 6).

    The softmax runs over all clusters, and the k terms are not renormalised: if they were, k = 1 would give zero.
    """
    log_p = similarity.log_softmax(1).topk(min(k, similarity.shape[1]), dim=1).values
    return -(log_p.exp() * log_p).sum(1) / math.log(2)


def ckd(fused: Tensor, rgb: Tensor, depth: Tensor, temperature: float = 1.0) -> Tensor:
    """Cross-modality distillation for each of N pixels, in nats, from three N x K similarities (eq. 7 and 8).

    The fused stream is the teacher, and takes no gradient.
    """
    teacher = (fused.detach() / temperature).log_softmax(1)
    students = (rgb / temperature).log_softmax(1) + (depth / temperature).log_softmax(1)
    return (teacher.exp() * (teacher - students / 2)).sum(1)


def cohesion(similarity: Tensor, clusters: Tensor) -> Tensor:
    """The cosine distance of each of N pixels from its own object's centroid; 0 in cluster 0, the background.

    Entropy is low in each piece of an object that a fault has broken up or half erased, so it cannot mend that.
    """
    return (1 - similarity.gather(1, clusters[:, None])[:, 0]) * (clusters > 0)


def confident(logits: Tensor, threshold: float) -> Tensor:
    """The continual paper's filter: which of N pixels have at most this share of the most entropy that K allow."""
    entropy = -(logits.softmax(1) * logits.log_softmax(1)).sum(1)
    return entropy.clamp(max=math.log(logits.shape[1])) <= threshold * math.log(logits.shape[1]) + 1e-6


def consistency(student: Tensor, views: list[Tensor], temperature: float) -> Tensor:
    """CoTTA's loss for each of N pixels: the cross-entropy against the teacher's mean answer over several views."""
    teacher = torch.stack(views).div(temperature).softmax(2).mean(0)
    return functional.cross_entropy(student / temperature, teacher, reduction="none")
