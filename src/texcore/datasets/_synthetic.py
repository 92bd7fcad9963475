"""Synthetic copies of a data set's photographs: rescaled, or changed in one way at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from texcore._batch import Images
from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.errors import naming
from texcore._core.gate import admit
from texcore.datasets import _changes
from texcore.datasets._dataset import Dataset, ScalePlan
from texcore.datasets._memory import MEMORY_BUDGET, Memory, Survey

FACTORS = tuple(percent / 100 for percent in range(100, 45, -5))
UNCHANGED = "none"
SWEEP = {
    "zoom": (0.71, 1.41, 2),
    "rotation": (15, 45, 90),
    "gain": (0.5, 1.5),
    "gamma": (0.5, 2),
    "cast": (-0.25, 0.25),
    "blur": (1, 2),
    "noise": (0.1, 0.3),
}
# The central square that stays inside the picture at any angle, and at the smallest zoom.
_WINDOW = 0.7


def rescaled(data: Dataset, factors: Iterable[float] = FACTORS) -> Dataset:
    """Every photograph scaled down by each factor, and cropped at its centre to one size.

    This is Vácha and Haindl's preparation, with an anti-aliased bicubic filter. The size is the largest that
    the smallest photograph fills at the smallest factor, so one small photograph makes all copies small.

    Parameters
    ----------
    data : Dataset
        Photographs at one scale.
    factors : iterable of float, optional
        From 0.01 to 1; by default 1, 0.95, ..., 0.5.

    Returns
    -------
    Dataset
        The factor is the `scale` column, and a photograph's copies share a `group`.

    Examples
    --------
    >>> copies = rescaled(Dataset([np.eye(64)], ["oak"]), [1, 0.5])
    >>> copies.values("scale"), copies.images[0].shape
    ([0.5, 1], (32, 32))
    """
    scales = sorted({options.number("factors", factor, 0.01, 1) for factor in factors}, reverse=True)
    if not scales:
        raise ValueError("factors is empty; give some from 0.01 to 1")
    if "scale" in data.conditions and len(data.values("scale")) > 1:
        raise ValueError(
            f"{data.name} has several scales of its own; choose one to rescale, "
            f"as in --where scale={data.values('scale')[0]}"
        )
    read, survey = _reader(data, lambda image: image)
    height, width, _ = survey.shapes.min(axis=0)
    shape = max(int(height * scales[-1]), 1), max(int(width * scales[-1]), 1)
    note = f"Synthetic scales: each photograph is scaled down and cropped to {shape[1]}x{shape[0]}"
    if np.ptp(sides := survey.shapes[:, :2].min(axis=1)):
        note += f", which the smallest, {data.images.names[sides.argmin()]}, just fills"
    copies = _copies(
        data,
        lambda source, variant: _changes.zoomed(read(source), scales[variant], shape),
        [f"at {scale:.0%}" for scale in scales],
        {"scale": scales},
        *survey.notes,
        f"{note}.",
    )
    ordered = copies.values("scale")[::-1]
    copies.plan = ScalePlan(ordered[0], tuple(ordered))
    return copies


def altered(
    data: Dataset, changes: Iterable[str] | None = None, *, side: int = 512, seed: int = 0
) -> Dataset:
    """The centre of every photograph, unchanged and under each change of the sweep.

    All copies are squares of 70% of the photograph's shorter side, so that no change invents a border.
    Whole numbers round and saturate, as a sensor's do.

    Parameters
    ----------
    data : Dataset
        The photographs.
    changes : iterable of str, optional
        Some of zoom, rotation, gain, gamma, cast, blur and noise. By default all, but no cast for grey.
    side : int, optional
        The largest side of a copy, in pixels.
    seed : int, optional
        Of the noise.

    Returns
    -------
    Dataset
        The columns `change` and `amount` say what was done, and a photograph's copies share a `group`.

    Examples
    --------
    >>> altered(Dataset([np.eye(64)], ["oak"]), ["blur"]).values("amount")
    [0, 1, 2]
    """
    side = options.integer("side", side, 8, 2**15)
    seed = options.integer("seed", seed, 0, 2**32)
    read, survey = _reader(data, lambda image: _changes.centre(image, *[_changes.reach(side)] * 2))
    if changes is None:
        changes = [change for change in SWEEP if survey.colour or change != "cast"]
    names = [changes] if isinstance(changes, str) else list(dict.fromkeys(changes))
    if not names:
        raise ValueError(f"changes is empty; give some of {', '.join(SWEEP)}")
    if "cast" in names and not survey.colour:
        raise ValueError(f"{data.name} is grey, so it cannot take a colour cast; leave 'cast' out of changes")
    variants = [(UNCHANGED, 0.0)]
    variants += [(name, amount) for name in names for amount in SWEEP[options.choice("changes", name, SWEEP)]]

    def make(source: int, variant: int) -> Array:
        image = read(source)
        window = max(min(side, int(_WINDOW * min(image.shape[:2]))), 1)
        return _changes.changed(image, *variants[variant], window, np.random.default_rng([seed, source]))

    return _copies(
        data,
        make,
        ["unchanged" if name == UNCHANGED else f"{name} {amount:g}" for name, amount in variants],
        {"change": [name for name, _ in variants], "amount": [amount for _, amount in variants]},
        *survey.notes,
        "Synthetic changes: a real change of distance or lamp also alters focus, shadows and highlights.",
    )


def _reader(data: Dataset, cut: Callable[[Array], Array]) -> tuple[Callable[[int], Array], Survey]:
    """Reads and checks the useful part of a photograph once for all its copies, even when memory is full."""

    names = data.images.names

    def read(index: int) -> Array:
        image = cut(data.images[index]).copy()
        with naming(names[index]):
            admit(image)
        return image

    memory = Memory(read, MEMORY_BUDGET // 2)
    survey = memory.survey(range(len(data)))

    @lru_cache(maxsize=8)
    def recent(index: int) -> Array:
        return _changes.greyed(memory(index)) if survey.mixed else memory(index)

    return recent, survey


def _copies(
    data: Dataset,
    make: Callable[[int, int], Array],
    captions: Sequence[str],
    columns: dict[str, Sequence[Any]],
    *notes: str,
) -> Dataset:
    """One copy of each photograph for each caption. `columns` describe the copies of one photograph."""
    count = len(captions)
    sources = np.repeat(np.arange(len(data)), count)
    names = [f"{name}, {caption}" for name in data.images.names for caption in captions]
    conditions: dict[str, Any] = {key: column[sources] for key, column in data.conditions.items()}
    conditions |= {key: list(cells) * len(data) for key, cells in columns.items()}
    conditions["photograph"] = sources
    conditions.setdefault("group", sources)
    return Dataset(
        Images.made_by(lambda index: make(*divmod(index, count)), names),
        data.labels[sources],
        conditions,
        name=data.name,
        synthetic=True,
        notes=(*data.notes, *notes),
    )
