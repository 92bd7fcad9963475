"""Texton dictionaries: learning them from local descriptors, and counting their use."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.kmeans import grouped, kmeans, nearest
from texcore._batch.parallel import in_order
from texcore._core import options
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.kernels import nearest as kernel

Seeds: TypeAlias = int | Sequence[int]

MAX_TEXTONS = 1000
MAX_SEEDS = 100

_MOST_DEFAULT_TEXTONS = 2500
_SAMPLES_PER_TEXTON = 1000
_MOST_SAMPLES = 50_000
_MOST_VALUE = 1e6
# Labelling stops for Ctrl-C about this often, in multiplications, and holds at most this many labels.
_MOST_WORK, _MOST_LABELS = 2**33, 2**18


def checked_dictionaries(
    name: str, dictionary: ArrayLike | None, length: int, textons: int | None, seed: Seeds
) -> Floats:
    """A feature function's `dictionary=` as a `(dictionaries, textons, length)` stack."""
    _checked_training(textons, seed)
    if dictionary is None:
        raise ValueError(
            f'{name} needs a dictionary of textons: fit one with texcore.Descriptor("{name}").fit(images, '
            'labels) and call that descriptor, or pass its learned["dictionary"] as dictionary='
        )
    given = np.asarray(dictionary)
    if given.dtype.kind not in "uif":
        raise TypeError(f"dictionary has dtype {given.dtype}; it must be an array of real numbers")
    if given.ndim not in (2, 3) or given.shape[-1] != length or not given.size:
        raise ValueError(
            f"dictionary has shape {given.shape}, but {name} needs (textons, {length}); fit one for {name}"
        )
    if not -_MOST_VALUE <= given.min() <= given.max() <= _MOST_VALUE:
        raise ValueError(f"dictionary has values that are not finite or exceed {_MOST_VALUE:g}; fit it again")
    return np.require(given.reshape(-1, *given.shape[-2:]), np.float32, ["C", "A"])


def check_options(
    name: str, length: int, dictionary: ArrayLike | None, textons: int | None, seed: Seeds
) -> None:
    """As `checked_dictionaries`, but the dictionary may be yet to be fitted."""
    _checked_training(textons, seed)
    if dictionary is not None:
        checked_dictionaries(name, dictionary, length, textons, seed)


def texton_histograms(blocks: Iterable[Floats], dictionaries: Floats) -> Doubles:
    """The share of descriptors nearest to each texton, for each dictionary in turn; zeros for none."""
    groups, counts = grouped(dictionaries), np.zeros(dictionaries.shape[:2], np.int64)
    size = max(16, min(_MOST_WORK // dictionaries.size, _MOST_LABELS // len(dictionaries)))
    for block in blocks:
        for first in range(0, len(block), size):
            kernel.tally(nearest(block[first : first + size], groups)[0], counts)
    return np.asarray(counts.ravel() / max(counts[0].sum(), 1))


def texton_names(name: str, settings: Mapping[str, Any], channels: int) -> list[str]:
    """A name for each texton. There are none before a dictionary is fitted."""
    if settings["dictionary"] is None:
        return []
    *stack, count, _ = np.shape(settings["dictionary"])
    prefixes = [f"{name}_d{index}" for index in range(stack[0])] if stack else [name]
    return [f"{prefix}_texton{index}" for prefix in prefixes for index in range(count)]


def learn_dictionary(
    describe: Callable[..., Iterator[Floats]],
    images: Sequence[Array],
    labels: Array,
    settings: Mapping[str, Any],
) -> dict[str, Array]:
    """Run k-means on each class's descriptors, a class to a thread, and join the centres in class order.

    `describe(image, **options)` gives an image's local descriptors in blocks. Several seeds give a stack of
    dictionaries, each the same as that seed gives alone. A dictionary among the settings is kept as it is.
    """
    own = dict(settings)
    dictionary, seed = own.pop("dictionary"), own.pop("seed")
    textons, seeds = _checked_training(own.pop("textons"), seed)
    if dictionary is not None:
        return {"dictionary": np.asarray(dictionary)}
    classes, members = np.unique(labels, return_inverse=True)
    count = textons or max(10, -(-100 // len(classes)))
    if textons is None and count * len(classes) > _MOST_DEFAULT_TEXTONS:
        # Rows would grow with the number of classes, and a table of them with its square: let classes share.
        classes = classes[: _MOST_DEFAULT_TEXTONS // count]
        members %= len(classes)

    def class_centres(index: int) -> Floats | None:
        blocks = _pooled(partial(describe, **own), images, np.flatnonzero(members == index).tolist())
        sample = _sample(blocks, min(_SAMPLES_PER_TEXTON * count, _MOST_SAMPLES))
        return kmeans(sample, min(count, len(sample)), seeds) if len(sample) else None

    found = chain.from_iterable(in_order(class_centres, range(len(classes)), len(classes)))
    centres = [stack for stack in found if stack is not None]
    if not centres:
        raise ValueError("the training images have no regions to learn textons from; use textured images")
    stack = np.concatenate(centres, axis=1)
    return {"dictionary": stack if np.ndim(seed) else stack[0]}


def _checked_training(textons: int | None, seed: Seeds) -> tuple[int | None, tuple[int, ...]]:
    seeds = options.several("seed", seed, MAX_SEEDS)
    count = None if textons is None else options.integer("textons", textons, 1, MAX_TEXTONS)
    return count, tuple(options.integer("seed", one, 0, 2**64 - 1) for one in seeds)


def _pooled(
    describe: Callable[[Array], Iterator[Floats]], images: Sequence[Array], positions: list[int]
) -> Iterator[Floats]:
    """The blocks of these images in turn. A complaint names the image."""
    for position in positions:
        image = images[position]
        try:
            yield from describe(image)
        except (ValueError, TypeError) as error:
            name = getattr(images, "names", [""] * len(images))[position] or f"images[{position}]"
            raise type(error)(f"{name}: {error}") from error


def _sample(blocks: Iterable[Floats], size: int) -> Floats:
    """A uniform sample of a stream's rows, by a reservoir of `size` rows however long the stream is.

    The draw is the same for every seed, so that descriptors are computed once for all of them.
    """
    generator = np.random.default_rng(0)
    reservoir, seen = np.empty((0, 0), np.float32), 0
    for block in blocks:
        if not reservoir.size:
            reservoir = np.empty((size, block.shape[1]), np.float32)
        positions = np.arange(seen, seen + len(block))
        drawn = (generator.random(len(block)) * (positions + 1)).astype(np.intp)
        slots = np.where(positions < size, positions, drawn)
        entering = np.flatnonzero(slots < size)[::-1]
        taken, latest = np.unique(slots[entering], return_index=True)
        reservoir[taken] = block[entering[latest]]
        seen += len(block)
    return reservoir[:seen]
