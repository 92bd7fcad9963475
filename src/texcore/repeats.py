"""The features of a descriptor that learns, repeated over seeds at little more than the cost of one."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.dictionary import MAX_SEEDS
from texcore._batch import Source
from texcore._core.arrays import Doubles
from texcore.descriptor import Descriptor
from texcore.descriptor._scale_search import ScaleSearch


def seeded_features(
    descriptor: Descriptor,
    train_images: Iterable[Source],
    train_labels: ArrayLike | None,
    images: Iterable[Source],
    seeds: Sequence[int],
    progress: Callable[[int], None] | None = None,
) -> list[Doubles]:
    """For each seed, the `(n_images, n_features)` rows that fitting with that seed and extracting would give.

    A catalogue entry with a `seed` option takes several at once, and then returns each seed's features one
    after another, so every image is described once. Without that option, or with a dictionary already
    given, all seeds give the same rows. `progress(n)` hears of n more of `images`. `descriptor` stays as
    it was.
    """
    if not 1 <= len(seeds) <= MAX_SEEDS:
        raise ValueError(f"seeds has {len(seeds)} values; give 1 to {MAX_SEEDS}")
    settings = descriptor.settings
    varies = descriptor.builtin and "seed" in settings and settings.get("dictionary") is None
    fresh = descriptor.with_options(seed=tuple(seeds)) if varies else descriptor.with_options()
    rows = fresh.fit_features(train_images, train_labels).extract(images, progress=progress)
    if not varies:
        return [rows.copy() for _ in seeds]
    n_rungs = ScaleSearch(fresh.scale_search, fresh.distance).n_rungs if fresh.scale_search else 1
    by_rung = rows.reshape(len(rows), n_rungs, rows.shape[1] // n_rungs)
    length = rows.shape[1] // len(seeds)
    return [part.copy().reshape(len(rows), length) for part in np.split(by_rung, len(seeds), axis=2)]
