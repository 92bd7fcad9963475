"""Sequences of images that are read or drawn when they are indexed."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from texcore._core.arrays import Array

MEMORY_BUDGET = 2**29


class LazyImages(Sequence[Array]):
    """Images made on demand by `make(key)`. A slice or an index array gives another lazy sequence."""

    def __init__(self, make: Callable[[int], Array], keys: Array | int, names: Sequence[str]) -> None:
        self.make, self._names = make, names
        self.keys = np.arange(keys) if isinstance(keys, int) else keys

    @classmethod
    def of(cls, images: Sequence[Array], names: Sequence[str]) -> "LazyImages":
        return cls(partial(_item, images), len(images), names)

    @property
    def names(self) -> list[str]:
        return [self._names[key] for key in self.keys.tolist()]

    def through(self, make: Callable[[int], Array]) -> "LazyImages":
        """The same images from another maker, such as a `Memory` of this one."""
        return LazyImages(make, self.keys, self._names)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self.keys[index]
        return LazyImages(self.make, keys, self._names) if keys.ndim else self.make(int(keys))


def _item(images: Sequence[Array], index: int) -> Array:
    return np.asanyarray(images[index])


class Memory:
    """Keeps the images that it has fetched, up to a budget in bytes, and counts the CPU time of fetching.

    Callers get copies, so a function that writes into its argument cannot spoil the next one's images.
    """

    def __init__(self, make: Callable[[int], Array], budget: int = MEMORY_BUDGET) -> None:
        self._make, self._room = make, budget
        self._kept: dict[int, Array] = {}
        self._lock = threading.Lock()
        self.seconds, self.full = 0.0, False

    def __call__(self, index: int) -> Array:
        image = self._kept.get(index)
        if image is None:
            start = time.thread_time()
            image = self._make(index)
            with self._lock:
                self.seconds += time.thread_time() - start
                if image.nbytes <= self._room:
                    self._kept[index] = image
                    self._room -= image.nbytes
                else:
                    self.full = True
        return image.copy()
