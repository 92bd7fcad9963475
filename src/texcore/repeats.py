"""The features of a descriptor that learns, repeated over seeds at little more than the cost of one."""

from collections.abc import Callable, Iterable, Sequence

from numpy.typing import ArrayLike

from texcore._algorithms.dictionary import MAX_SEEDS
from texcore._batch import Source
from texcore._core.arrays import Doubles
from texcore.descriptor import Descriptor

__all__ = ["seeded_features"]


def seeded_features(
    descriptor: Descriptor,
    train_images: Iterable[Source],
    train_labels: ArrayLike | None,
    images: Iterable[Source],
    seeds: Sequence[int],
    progress: Callable[[int], None] | None = None,
) -> list[Doubles]:
    """Fit and extract once for each seed, at little more than the cost of once.

    A texton descriptor takes several seeds at a time, so every image is described once. For any other, or
    with a dictionary already given, all seeds give the same rows.

    Parameters
    ----------
    descriptor : Descriptor
        It stays as it was.
    train_images : iterable of array_like or path
        The images to fit on.
    train_labels : array_like or None
        Their classes.
    images : iterable of array_like or path
        The images to describe.
    seeds : sequence of int
        From 1 to 100 seeds.
    progress : callable, optional
        Called with the number of further `images` that are done.

    Returns
    -------
    list of (n_images, n_features) ndarray of float64
        For each seed, the rows that fitting with that seed and extracting would give.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((2, 32, 32))
    >>> sift = texcore.Descriptor("dense_sift", textons=3)
    >>> [rows.shape for rows in seeded_features(sift, images, ["a", "b"], images, seeds=[0, 1])]
    [(2, 6), (2, 6)]
    """
    if not 1 <= len(seeds) <= MAX_SEEDS:
        raise ValueError(f"seeds has {len(seeds)} values; give 1 to {MAX_SEEDS}")
    settings = descriptor.settings
    varies = descriptor.builtin and "seed" in settings and settings.get("dictionary") is None
    fresh = descriptor.with_options(seed=tuple(seeds)) if varies else descriptor.with_options()
    rows = fresh.fit_features(train_images, train_labels).extract(images, progress=progress)
    if not varies:
        return [rows.copy() for _ in seeds]
    # A row runs through the rungs of any scale search, then the seeds, then the textons.
    _, n_textons, _ = fresh.learned["dictionary"].shape
    length = rows.shape[1] // len(seeds)
    by_seed = rows.reshape(len(rows), length // n_textons, len(seeds), n_textons)
    return [by_seed[:, :, index].copy().reshape(len(rows), length) for index in range(len(seeds))]
