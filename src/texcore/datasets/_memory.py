"""Keeping the images of an experiment in memory, and finding out what they are like."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from texcore._batch import in_order
from texcore._core.arrays import Array

MEMORY_BUDGET = 2**29


@dataclass(frozen=True)
class Survey:
    """What some images are like. `shapes` has a row of height, width and channels for each."""

    shapes: Array
    eight_bit: bool

    @property
    def mixed(self) -> bool:
        """Whether grey images lie among colour ones. Compared as they are, their kind would count."""
        return set(self.shapes[:, 2].tolist()) == {1, 3}

    @property
    def colour(self) -> bool:
        return bool(self.shapes[:, 2].min() >= 3)

    @property
    def notes(self) -> list[str]:
        n_grey = np.count_nonzero(self.shapes[:, 2] == 1)
        note = f"{n_grey} of {len(self.shapes)} images are grey, so the others were made grey too."
        return [note] if self.mixed else []


class Memory:
    """Keeps the images that it has fetched, up to a budget in bytes, and counts the CPU time of fetching.

    Callers get copies, so a function that writes into its argument cannot spoil the next one's images.
    """

    def __init__(self, make: Callable[[int], Array], budget: int = MEMORY_BUDGET) -> None:
        self._make, self._room = make, budget
        self._kept: dict[int, Array] = {}
        self._forms: dict[int, tuple[tuple[int, ...], bool]] = {}
        self._lock = threading.Lock()
        self.seconds = 0.0

    def __call__(self, index: int) -> Array:
        return self._fetch(index).copy()

    def survey(self, indices: Sequence[int]) -> Survey:
        """Look at these images, in parallel, so that a bad one is met before any long work."""

        def look(index: int) -> None:
            self._fetch(index)

        unseen = [index for index in indices if index not in self._forms]
        deque(in_order(look, unseen, len(unseen)), maxlen=0)
        shapes, eight_bit = zip(*(self._forms[index] for index in indices), strict=True)
        return Survey(np.array(shapes), all(eight_bit))

    def _fetch(self, index: int) -> Array:
        image = self._kept.get(index)
        if image is None:
            start = time.thread_time()
            image = self._make(index)
            with self._lock:
                self.seconds += time.thread_time() - start
                self._forms[index] = (*image.shape, 1, 1, 1)[:3], image.dtype == np.uint8
                if image.nbytes <= self._room:
                    self._kept[index] = image
                    self._room -= image.nbytes
        return image
