"""The features of a descriptor that learns, repeated over seeds at little more than the cost of one."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Doubles
from texcore.batch import Source
from texcore.descriptor import Descriptor
from texcore.features._dictionary import MAX_SEEDS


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
    given, all seeds give the same rows. `progress(n)` hears of n more of `images`. `descriptor` is not changed.
    """
    if not 1 <= len(seeds) <= MAX_SEEDS:
        raise ValueError(f"seeds has {len(seeds)} values; give 1 to {MAX_SEEDS}")
    entry, settings = descriptor.entry, dict(descriptor.options)
    varies = entry is not None and "seed" in entry.defaults and settings.get("dictionary") is None
    if varies:
        settings["seed"] = tuple(seeds)
    fresh = Descriptor(descriptor.name if entry else descriptor.function, **settings)
    rows = fresh.fit_features(train_images, train_labels).extract(images, progress=progress)
    parts = np.hsplit(rows, len(seeds)) if varies else [rows] * len(seeds)
    return [part.copy() for part in parts]
