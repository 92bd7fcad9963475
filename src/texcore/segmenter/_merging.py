"""Joining pieces into textures, by the odds that a small trained network gives for each pair."""

from functools import cache
from pathlib import Path

import numpy as np

from texcore._core.arrays import Array, Doubles, Floats
from texcore.segmenter._regions import Regions, comparison

NETWORK_FILE = Path(__file__).with_name("same_texture.npz")
MOST_CLASSES = 32
_PAIRS_AT_ONCE = 2048
_MOST_COST = 0.05  # of the cells; a costlier join is one of two textures


def layers(inputs: Floats, weights: list[Floats]) -> list[Floats]:
    """The inputs, each hidden layer and the log odds of a perceptron."""
    values = [inputs]
    for matrix, biases in zip(weights[::2], weights[1::2], strict=True):
        total = values[-1] @ matrix + biases
        values.append(total if biases is weights[-1] else np.maximum(total, 0))
    return values


@cache
def _network() -> list[Floats]:
    with np.load(NETWORK_FILE) as arrays:
        return [arrays[name].astype(np.float32) for name in arrays]


class Merger:
    """Joins regions two at a time. `owners` holds the region that each piece is now in."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.summary = regions, regions.summary()
        self.owners = np.arange(len(regions.places))
        self.odds = np.full((len(self.owners),) * 2, -np.inf)
        first, second = np.triu_indices(len(self.owners), 1)
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            self._judge(first[start : start + _PAIRS_AT_ONCE], second[start : start + _PAIRS_AT_ONCE])

    def _judge(self, first: Array, second: Array) -> None:
        inputs = comparison(self.summary, self.regions.borders, np.r_[first, second], np.r_[second, first])
        odds = layers(inputs, _network())[-1].reshape(2, -1).mean(axis=0)
        self.odds[first, second] = self.odds[second, first] = odds

    def costs(self) -> Doubles:
        """How unlikely each pair is to be one texture, times about the area of the smaller."""
        inverse = 1 / np.maximum(self.regions.places[:, 0], 1)
        return np.asarray(np.logaddexp(0, -self.odds) / (inverse[:, None] + inverse))

    def join(self, kept: int, gone: int) -> None:
        """Make two regions one."""
        self.regions.join(kept, gone)
        self.owners[self.owners == gone] = kept
        self.odds[gone] = self.odds[:, gone] = -np.inf
        for part, row in zip(self.summary, self.regions.summary(slice(kept, kept + 1)), strict=True):
            part[kept] = row[0]
        if len(others := np.flatnonzero(self.odds[kept] > -np.inf)):
            self._judge(np.full(len(others), kept), others)


def textures(regions: Regions, count: int | None) -> Array:
    """The texture of each piece, from 0 in order of area. Without a `count`, unlikely joins are not made."""
    merger, area = Merger(regions), regions.places[:, 0].sum()
    for left in range(len(merger.owners), count or 1, -1):
        costs = merger.costs()
        if count is None and left <= MOST_CLASSES and costs.min() > _MOST_COST * min(area, 4096):
            break
        merger.join(*divmod(int(costs.argmin()), len(costs)))
    return np.argsort(np.argsort(-regions.places[:, 0], kind="stable"))[merger.owners]


def grown(regions: Regions, seeds: Array) -> Array:
    """The class of each piece, given those of some, with -1 for the others."""
    merger, classes = Merger(regions), seeds.copy()
    while (classes[merger.owners] < 0).any():
        costs, known = merger.costs(), classes >= 0
        # A class may hold several textures, and those stay apart.
        costs[np.outer(known, known) & ((classes[:, None] != classes) | (merger.odds < 0))] = np.inf
        kept, gone = divmod(int(costs.argmin()), len(costs))
        classes[kept] = max(classes[kept], classes[gone])
        merger.join(kept, gone)
    return np.asarray(classes[merger.owners])
