"""Extraction for experiments: each image is decoded once, and described once by each descriptor."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from texcore._core.arrays import Array, Doubles
from texcore.datasets import Dataset
from texcore.datasets._changes import greyed
from texcore.datasets._lazy import LazyImages, Memory
from texcore.evaluation._methods import Candidate
from texcore.repeats import seeded_features

#: Hears the label of the descriptor at work, and the share of the experiment that is done.
Progress: TypeAlias = Callable[[str, float], None]


class FeatureCache:
    """Decoded images and their features. Give one as `cache=` to several protocols, and they share both.

    It recognises images by the Dataset that they came from, through any `subset`, and a descriptor by its
    spec or, for a function or a Descriptor, by its identity.
    """

    def __init__(self) -> None:
        self._memories: dict[Hashable, Memory] = {}
        self._shelves: dict[Hashable, _Shelf] = {}

    def memory(self, data: Dataset, *, grey: bool = False) -> Memory:
        make = data.images.make
        return self._memories.setdefault(
            (make, grey), Memory((lambda key: greyed(make(key))) if grey else make)
        )

    def shelf(self, memory: Memory, candidate: Candidate, training: Hashable) -> "_Shelf":
        given = candidate.given
        key = memory, given if isinstance(given, str) else id(given), candidate.seeds, training
        return self._shelves.setdefault(key, _Shelf(given))

    def forget_features(self) -> None:
        self._shelves.clear()


@dataclass
class _Shelf:
    """The `(seeds, features)` rows that one descriptor gave, by image."""

    owner: object  # held, so that no other object can take its id
    rows: dict[int, Doubles] = field(default_factory=dict)
    seconds: float = 0.0


class Extractor:
    """One descriptor's features of one data set, with the time that they took."""

    def __init__(
        self,
        data: Dataset,
        candidate: Candidate,
        cache: FeatureCache,
        memory: Memory,
        report: Callable[[float], None],
    ) -> None:
        self._memory = memory
        self.data, self.candidate, self._cache, self._report = data, candidate, cache, report
        self.length, self.seconds_per_image = 0, 0.0
        self._done, self._span = 0.0, 1.0

    @contextmanager
    def step(self, share: float) -> Iterator[None]:
        """A block that is this share of the enclosing one's work."""
        start, outer = self._done, self._span
        self._span *= share
        yield
        self._done, self._span = start + self._span, outer
        self._report(self._done)

    def advance(self, share: float) -> None:
        """Report that this much more of the present step is done."""
        self._done += share * self._span
        self._report(self._done)

    def features(self, rows: Array, training: Array) -> Doubles:
        """The `(seeds, rows, features)` array. A dictionary is fitted on the images `training` alone."""
        keys = self.data.images.keys
        learned_on = keys[training].tobytes() if self.candidate.learns_features else None
        shelf = self._cache.shelf(self._memory, self.candidate, learned_on)
        missing = np.array([row for row in rows if keys[row] not in shelf.rows], int)
        if len(missing):
            start = time.process_time() - self._memory.seconds
            extracted = self._extract(self.data.images.through(self._memory), missing, training)
            shelf.seconds += max(time.process_time() - self._memory.seconds - start, 0)
            shelf.rows.update(zip(keys[missing].tolist(), extracted.swapaxes(0, 1), strict=True))
        features = np.stack([shelf.rows[key] for key in keys[rows].tolist()], axis=1)
        self.length, self.seconds_per_image = features.shape[2], shelf.seconds / len(shelf.rows)
        return features

    def _extract(self, images: LazyImages, rows: Array, training: Array) -> Doubles:
        descriptor, wanted = self.candidate.descriptor, images[rows]
        done = 0

        def count(more: int) -> None:
            nonlocal done
            done += more
            self._report(self._done + self._span * min(done / len(rows), 1))

        with labelled(self.candidate.label):
            if not self.candidate.learns_features:
                return descriptor.extract(wanted, progress=count)[None]
            first = descriptor.options.get("seed", 0)
            seeds = range(first, first + self.candidate.seeds)
            labels = self.data.labels[training]
            return np.stack(seeded_features(descriptor, images[training], labels, wanted, seeds, count))


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """Put the descriptor's label into a complaint."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if type(error) not in (ValueError, TypeError):
            raise
        raise type(error)(f"{label}: {error}") from error
