"""Random choices of a few training images a class, and 1-NN classification under each."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain

import numpy as np

from texcore._batch import in_order
from texcore._core.arrays import Array, Doubles
from texcore.evaluation._classify import Outcome, blocks, fitted_state
from texcore.evaluation._design import Design
from texcore.evaluation._features import Extractor, Features

# Up to this many distances are worked out once and looked up by every draw.
_TABLE_LIMIT = 2**25
# A draw that refits standardises smaller blocks, so that they stay in cache until compared.
_CACHE_COST = 8


def most_shots(design: Design, pool: Array) -> Array:
    """How many of the pool's images each class can always train on, and still have some left to test."""
    limits = np.zeros(design.classes.max() + 1, int)
    for label in np.unique(design.classes[pool]):
        units = design.units[pool[design.classes[pool] == label]]
        limits[label] = len(units) - np.bincount(units).max() * _also_tested(design, units)
    return limits


def draw(design: Design, pool: Array, shots: int, n_draws: int, seed: int) -> Array:
    """`(n_draws, shots, classes)` training images. Fewer shots or draws give the start of the same array.

    A class whose pool is also tested first sets one view or group aside, so that something is left to test.
    """
    chosen = np.empty((n_draws, shots, design.classes.max() + 1), int)
    for label in range(chosen.shape[2]):
        members = pool[design.classes[pool] == label]
        priority = np.random.default_rng([seed, label]).random((n_draws, len(members)))
        if _also_tested(design, units := design.units[members]):
            priority[units == units[priority.argmax(axis=1), None]] = 2
        chosen[:, :, label] = members[np.argsort(priority, axis=1)[:, :shots]]
    return chosen


def _also_tested(design: Design, units: Array) -> bool:
    return not design.split or bool(np.isin(units, design.units[design.testable]).any())


class Tally:
    """The decisions of many draws, added up for an Outcome."""

    def __init__(self, design: Design) -> None:
        self._classes = classes = design.classes
        self._tests, self._errors = np.zeros((2, len(classes)), int)
        self._counts, self._rivals = np.zeros((classes.max() + 1,) * 2, int), np.full(len(classes), -1)

    def add(self, tested: Array, nearest: Array, wrong: Array) -> None:
        self._tests[tested] += 1
        self._errors[tested] += wrong
        self._rivals[tested[wrong]] = nearest[wrong]
        np.add.at(self._counts, (self._classes[tested], self._classes[nearest]), 1)

    def outcome(self, extractor: Extractor) -> Outcome:
        tested = np.flatnonzero(self._tests)
        scores, truth = 1 - self._errors[tested] / self._tests[tested], self._classes[tested]
        usual = np.full(len(tested), -1)  # it would take a count for each image and class
        return Outcome(*extractor.summary, tested, truth, scores, self._counts, self._rivals[tested], usual)


def run_draws(
    extractor: Extractor,
    design: Design,
    trainings: Array,
    levels: Array,
    table: "Lookup",
    tally: Tally | None,
) -> Doubles:
    """Accuracy in percent by row of `trainings` and level, on the unrelated images whose level is not -1."""
    classes, n_levels, queries = design.classes, levels.max() + 1, np.flatnonzero(levels >= 0)
    accuracy = np.empty((len(trainings), n_levels))
    for index, (training, nearest) in enumerate(zip(trainings, table.nearest(trainings), strict=True)):
        tested = design.unrelated(queries, training)
        wrong = classes[nearest[tested]] != classes[tested]
        sizes = np.bincount(levels[tested], minlength=n_levels)
        errors = np.bincount(levels[tested], wrong, n_levels)
        accuracy[index] = 100 - 100 * errors / np.where(sizes, sizes, np.nan)
        if tally:
            tally.add(tested, nearest[tested], wrong)
        extractor.advance(1 / len(trainings))
    return accuracy


class Lookup:
    """Finds every image's nearest training image, for draws from one pool, with as little work as is sound.

    What a descriptor learns, it learns for each draw, unless its distance is fitted without labels on the
    whole `collection`. Otherwise the draws look distances up in one table.
    """

    def __init__(self, extractor: Extractor, pool: Array, collection: bool) -> None:
        self._extractor, self._collection = extractor, collection
        self._everything = np.arange(len(extractor.data))
        if not extractor.candidate.learns_features:
            with extractor.step(0):
                self._shared = self._finder(extractor.features(self._everything), pool)

    def nearest(self, trainings: Array) -> Iterator[Array]:
        if self._extractor.candidate.learns_features:
            for training in trainings:
                with self._extractor.step(0):
                    features = self._extractor.features(self._everything, training)
                yield self._finder(features, training)(training)
            return
        with closing(in_order(self._shared, trainings, len(trainings))) as chunks:
            yield from chain.from_iterable(chunks)

    def _finder(self, features: Features, pool: Array) -> Callable[[Array], Array]:
        distance, rows = features.descriptor.distance, features.rows(self._everything)
        labels = self._extractor.data.labels

        def refitted(training: Array) -> Array:
            state = fitted_state(distance, rows[training], labels[training])
            known = distance.prepare(rows[training], state)
            parts = blocks(rows, _CACHE_COST * rows.shape[1] + len(training))
            nearest = [
                distance.compare(distance.prepare(part, state), known).argmin(axis=1) for part in parts
            ]
            return np.asarray(training[np.concatenate(nearest)])

        def compared(training: Array) -> Array:
            known, parts = prepared[training], blocks(prepared, len(training))
            nearest = [distance.compare(part, known).argmin(axis=1) for part in parts]
            return np.asarray(training[np.concatenate(nearest)])

        if distance.learn and not self._collection:
            return refitted
        prepared = distance.prepare(rows, fitted_state(distance, rows, None))
        if len(rows) * len(pool) > _TABLE_LIMIT:
            return compared
        table = np.ascontiguousarray(distance.compare(prepared, prepared[pool]).T)
        row_of = np.zeros(len(rows), int)
        row_of[pool] = np.arange(len(pool))
        return lambda training: training[table[row_of[training]].argmin(axis=0)]
