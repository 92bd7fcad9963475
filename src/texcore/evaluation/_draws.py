"""Random choices of a few training images a class, and 1-NN classification under each."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from texcore._batch.parallel import in_order
from texcore._core.arrays import Array, Doubles
from texcore.evaluation._classify import fitted_state
from texcore.evaluation._design import Design
from texcore.evaluation._features import Extractor

# Up to this many distances are worked out once and looked up by every draw.
_TABLE_LIMIT = 2**25
# A draw that refits standardises this many values at a time, so that they stay in cache until compared.
_CACHED_FEATURES = 2**17


def most_shots(design: Design, pool: Array) -> Array:
    """How many of the pool's images each class can always train on, and still have some left to test."""
    limits = np.zeros(design.classes.max() + 1, int)
    for label in np.unique(design.classes[pool]):
        units = design.units[pool[design.classes[pool] == label]]
        limits[label] = len(units) - np.bincount(units).max()
    return limits


def draw(design: Design, pool: Array, shots: int, n_draws: int, seed: int) -> Array:
    """`(n_draws, shots, classes)` training images. Fewer shots or draws give the start of the same array.

    Each class first sets one view or group aside, so that there is always something to test.
    """
    chosen = np.empty((n_draws, shots, design.classes.max() + 1), int)
    for label in range(chosen.shape[2]):
        members = pool[design.classes[pool] == label]
        priority = np.random.default_rng([seed, label]).random((n_draws, len(members)))
        units = design.units[members]
        priority[units == units[priority.argmax(axis=1), None]] = 2
        chosen[:, :, label] = members[np.argsort(priority, axis=1)[:, :shots]]
    return chosen


@dataclass(frozen=True)
class Tally:
    """Accuracy in percent by draw and test level, each image's decisions, and a wrong match for each."""

    accuracy: Doubles
    counts: Doubles
    rivals: Array


def run_draws(
    extractor: Extractor, design: Design, trainings: Array, levels: Array, table: "Lookup"
) -> Tally:
    """Classify, under each row of `trainings`, every image whose level is not -1 and is unrelated to it."""
    classes, n_levels = design.classes, levels.max() + 1
    accuracy = np.empty((len(trainings), n_levels))
    counts, rivals = np.zeros((len(classes), classes.max() + 1)), np.full(len(classes), -1)
    for index, (training, nearest) in enumerate(zip(trainings, table.nearest(trainings), strict=True)):
        testable = levels >= 0
        for relation in (design.views, design.units):
            taken = np.zeros(relation.max() + 1, bool)
            taken[relation[training]] = True
            testable &= ~taken[relation]
        tested = np.flatnonzero(testable)
        decisions = classes[nearest[tested]]
        wrong = decisions != classes[tested]
        sizes = np.bincount(levels[tested], minlength=n_levels)
        errors = np.bincount(levels[tested], wrong, n_levels)
        accuracy[index] = 100 - 100 * errors / np.where(sizes, sizes, np.nan)
        counts[tested, decisions] += 1
        rivals[tested[wrong]] = nearest[tested[wrong]]
        extractor.advance(1 / len(trainings))
    return Tally(accuracy, counts, rivals)


class Lookup:
    """Finds every image's nearest training image, for draws from one pool, with as little work as is sound.

    A dictionary is fitted, and features extracted, for each draw. Feature spreads are fitted for each draw,
    unless they come from the whole `collection`. Otherwise the draws look distances up in one table.
    """

    def __init__(self, extractor: Extractor, pool: Array, collection: bool) -> None:
        self._extractor, self._pool, self._collection = extractor, pool, collection
        self._distance, self._labels = extractor.candidate.descriptor.distance, extractor.data.labels
        self._everything = np.arange(len(extractor.data))

    def nearest(self, trainings: Array) -> Iterator[Array]:
        if self._extractor.candidate.learns_features:
            for training in trainings:
                with self._extractor.step(0):
                    features = self._extractor.features(self._everything, training)[0]
                yield self._finder(features, training)(training)
            return
        with closing(in_order(self._shared_finder, trainings, len(trainings))) as chunks:
            yield from chain.from_iterable(chunks)

    @cached_property
    def _shared_finder(self) -> Callable[[Array], Array]:
        return self._finder(self._extractor.features(self._everything, self._pool)[0], self._pool)

    def _finder(self, features: Doubles, pool: Array) -> Callable[[Array], Array]:
        distance = self._distance
        step = max(_CACHED_FEATURES // features.shape[1], 1)
        blocks = np.split(features, range(step, len(features), step))

        def refitted(training: Array) -> Array:
            state = fitted_state(distance, features[training], self._labels[training])
            known = distance.prepare(features[training], state)
            nearest = [
                distance.compare(distance.prepare(rows, state), known).argmin(axis=1) for rows in blocks
            ]
            return np.asarray(training[np.concatenate(nearest)])

        if distance.learn and not self._collection:
            return refitted
        prepared = distance.prepare(features, fitted_state(distance, features, self._labels))
        if len(features) * len(pool) > _TABLE_LIMIT:
            return lambda training: training[distance.compare(prepared, prepared[training]).argmin(axis=1)]
        table = np.ascontiguousarray(distance.compare(prepared, prepared[pool]).T)
        row_of = np.zeros(len(features), int)
        row_of[pool] = np.arange(len(pool))
        return lambda training: training[table[row_of[training]].argmin(axis=0)]
