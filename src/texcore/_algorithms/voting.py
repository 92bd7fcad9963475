"""From the distances to references, the distances to their classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from texcore._algorithms.discriminant import class_members
from texcore._core.arrays import Array, Doubles

N_MATES = 10
_POOLED = 0.8  # the mates' share in a reference's place
_OWN = 0.08  # the exponent of the distance to the reference itself, so that a copy of it always matches
_GROUP = 128  # a larger class finds mates within groups of about this size


class Mates(NamedTuple):
    """Each reference moved towards its nearest class mates, as a weighted sum of them at unit length."""

    indices: Array
    weights: Doubles


def find_mates(classes: Array, between: Callable[[Array], Doubles], wanted: Array | None = None) -> Mates:
    """`between(indices)` gives the cosine distances among some references. `wanted` picks the classes."""
    indices = np.repeat(np.arange(len(classes))[:, None], N_MATES, axis=1)
    weights = np.zeros(indices.shape)
    weights[:, 0] = 1
    groups = [
        members[first::count]
        for members in class_members(classes)
        if len(members) > 1 and (wanted is None or wanted[classes[members[0]]])
        for count in [-(-len(members) // _GROUP)]
        for first in range(count)
    ]
    start = 0
    while start < len(groups):
        # Small classes share a call.
        end = start + max(
            int(np.searchsorted(np.cumsum([len(group) for group in groups[start : start + 32]]), 64)), 1
        )
        distances, top = between(np.concatenate(groups[start:end])), 0
        for group in groups[start:end]:
            block = distances[top : top + len(group), top : top + len(group)]
            nearest = np.argsort(block - np.eye(len(group)), axis=1, kind="stable")[:, :N_MATES]
            shares = np.full(nearest.shape[1], _POOLED / nearest.shape[1])
            shares[0] += 1 - _POOLED
            squares = 1 - block[nearest[:, :, None], nearest[:, None, :]] @ shares @ shares
            indices[group, : len(shares)] = group[nearest]
            weights[group, : len(shares)] = shares / np.sqrt(np.maximum(squares, 0.05))[:, None]
            top += len(group)
        start = end
    return Mates(indices, weights)


def class_distances(distances: Doubles, classes: Array, mates: Mates | None) -> Doubles:
    """`(n_queries, n_classes)`: the least distance to each class, numbered from 0, with none missing."""
    if mates is not None and mates.weights[:, 1].any():
        cosines = np.ascontiguousarray(1 - distances.T)
        pooled = np.zeros_like(cosines)
        for indices, weights in zip(mates.indices.T, mates.weights.T, strict=True):
            if weights.any():
                pooled += cosines[indices] * weights[:, None]
        # Each mate matches at its own best zoom, so the sum can pass 1.
        distances = np.maximum(1 - pooled.T, 0.1 * distances) ** (1 - _OWN) * distances**_OWN
    order = np.argsort(classes, kind="stable")
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1))
    least: Doubles = np.minimum.reduceat(distances[:, order], starts, axis=1)
    return least
