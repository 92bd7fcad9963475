"""Joining pieces into textures, by the odds that a small trained network gives for each pair."""

from functools import cache
from pathlib import Path

import numpy as np

from texcore._core.arrays import Array, Doubles, Floats
from texcore.segmenter._perceptron import logits
from texcore.segmenter._regions import Regions, comparison

NETWORK_FILE = Path(__file__).with_name("same_texture.npz")
MOST_CLASSES = 32
_PAIRS_AT_ONCE = 1024
_SURE_ODDS = 1.5
_CLEAR_ODDS, _CLEAR_CELLS = -1.3, 3000  # a smaller image gives less clear odds
_MOST_COST = 0.07  # of the cells; a costlier join is one of two textures


@cache
def _network() -> list[Floats]:
    with np.load(NETWORK_FILE) as arrays:
        return [arrays[name].astype(np.float32) for name in arrays]


class Merger:
    """Joins regions in pairs. `owners` holds the region that each piece is now in."""

    def __init__(self, regions: Regions) -> None:
        self.regions, self.summary = regions, regions.summary()
        self.owners = np.arange(len(regions.places))
        self.odds = np.full((len(self.owners),) * 2, -np.inf)
        self._judge(np.ones(self.odds.shape, bool))

    def _judge(self, wanted: Array) -> None:
        pairs = np.argwhere(np.triu(wanted | wanted.T, 1))
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            first, second = both = pairs[start : start + _PAIRS_AT_ONCE].T
            inputs = comparison(self.summary, self.regions.borders, both.ravel(), both[::-1].ravel())
            odds = logits(_network(), inputs).reshape(2, -1).mean(axis=0)
            self.odds[first, second] = self.odds[second, first] = odds

    def costs(self, power: float = 0.5) -> Doubles:
        """How unlikely each pair is to be one texture, times a power of about the area of the smaller."""
        inverse = 1 / np.maximum(self.regions.places[:, 0], 1)
        return np.asarray(np.logaddexp(0, -self.odds) / (inverse[:, None] + inverse) ** power)

    def join(self, costs: Doubles, most: int) -> list[tuple[int, int]]:
        """Join the cheapest pair, and sure pairs that are each other's cheapest, up to `most` in all."""
        partners, own = costs.argmin(axis=1), np.arange(len(costs))
        mutual = own[(partners[partners] == own) & (own < partners) & (costs[own, partners] < np.inf)]
        mutual = mutual[costs[mutual, partners[mutual]].argsort(kind="stable")]
        kept = np.r_[mutual[0], mutual[1:][self.odds[mutual, partners[mutual]][1:] > _SURE_ODDS]][:most]
        pairs = list(zip(kept.tolist(), partners[kept].tolist(), strict=True))
        for one, gone in pairs:
            self.regions.join(one, gone)
            self.owners[self.owners == gone] = one
            self.odds[gone] = self.odds[:, gone] = -np.inf
        for part, rows in zip(self.summary, self.regions.summary(kept), strict=True):
            part[kept] = rows
        wanted = np.zeros(costs.shape, bool)
        wanted[kept] = self.odds[kept] > -np.inf
        self._judge(wanted)
        return pairs


def textures(regions: Regions, count: int | None) -> Array:
    """The texture of each piece, from 0 in order of area. Without a `count`, unlikely joins are not made."""
    merger, area, left = Merger(regions), regions.places[:, 0].sum(), len(regions.places)
    while left > (count or 1):
        costs = merger.costs()
        if count is None and left <= MOST_CLASSES:
            costs[merger.costs(1) > _MOST_COST * area] = np.inf
            if costs.min() == np.inf:
                # Where no two regions differ clearly, they are the drifts of one texture.
                if merger.odds[merger.odds > -np.inf].min() > _CLEAR_ODDS * min(area / _CLEAR_CELLS, 1):
                    return np.zeros_like(merger.owners)
                break
        left -= len(merger.join(costs, (left - (count or 1) + 1) // 2))
    return np.argsort(np.argsort(-regions.places[:, 0], kind="stable"))[merger.owners]


def grown(regions: Regions, seeds: Array) -> tuple[Array, Floats]:
    """The class of each piece, given those of some and -1 for the rest; and the codes of its texture."""
    merger, classes = Merger(regions), seeds.copy()
    while True:
        costs, known = merger.costs(), classes >= 0
        # A class may hold several textures, and those stay apart.
        costs[np.outer(known, known) & ((classes[:, None] != classes) | (merger.odds < 0))] = np.inf
        if costs.min() == np.inf:
            return classes[merger.owners], merger.summary.codes[merger.owners]
        for kept, gone in merger.join(costs, len(costs)):
            classes[kept] = max(classes[kept], classes[gone])
