"""Scale tolerance for any descriptor: describe an image at a ladder of sizes, and search over the shift.

Rung k shows the image 2^(k/4) times smaller, blurred to the same sharpness in its own pixels. If a query
shows a texture s rungs larger than a reference does, its rungs s, s + 1, ... resemble the reference's first.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.blur import blur
from texcore._core import options
from texcore._core.arrays import Array, Doubles, Floats
from texcore._core.gate import admit, as_mask
from texcore.distances import Distance, State

# Saved models rely on these four.
_RUNGS_PER_OCTAVE = 4
_WINDOW = 8
_RUNG_BLUR, _CAMERA_BLUR = 1.1, 0.5  # Gaussian sigmas, in the rung's and the image's own pixels

_DEFAULT_ZOOM = 2.0
_PAIRS_PER_BLOCK = 2**20


def largest_zoom(option: object) -> float | None:
    """The `scale_search` option as a number, or None where it is off."""
    if option is None or isinstance(option, (bool, np.bool_)):
        return _DEFAULT_ZOOM if option else None
    return options.number("scale_search", option, 1.1, 8)


@dataclass(frozen=True)
class ScaleSearch:
    """The ladder and the distance that cover zooms from 1/`zoom` to `zoom`."""

    zoom: float
    base: Distance

    @property
    def reach(self) -> int:
        return round(_RUNGS_PER_OCTAVE * math.log2(self.zoom))

    @property
    def n_rungs(self) -> int:
        return self.reach + _WINDOW

    @property
    def distance(self) -> Distance:
        learn = self._learn if self.base.learn else None
        return Distance(f"{self.base.name} over scales", self._compare, self._prepare, learn, self._zoom)

    def features(
        self, describe: Callable[[Any, Any], Doubles], image: ArrayLike, mask: ArrayLike | None, whole: bool
    ) -> Doubles:
        """`describe` on each rung, end to end. Rungs too small for it repeat the last that fits, and
        the distance leaves them out.

        `whole` rounds the rungs of an integer image back to its dtype, for a function that may need that.
        """
        vectors: list[Doubles] = []
        for rung, inside in _rungs(image, mask, self.n_rungs, whole):
            try:
                vector = describe(rung, inside)
            except ValueError:
                if not vectors:
                    raise
                break
            if vectors and len(vector) != len(vectors[0]):
                raise ValueError(
                    "scale_search needs a function whose length does not depend on the image's size"
                )
            vectors.append(vector)
        return np.concatenate(vectors + vectors[-1:] * (self.n_rungs - len(vectors)))

    def _by_rung(self, rows: Doubles) -> Doubles:
        if rows.shape[1] % self.n_rungs:
            raise ValueError(
                f"rows of {rows.shape[1]} features do not hold {self.n_rungs} rungs; "
                f"extract them with scale_search={self.zoom:g}"
            )
        return rows.reshape(len(rows) * self.n_rungs, -1)

    def _learn(self, rows: Doubles, labels: Array | None) -> State:
        assert self.base.learn
        return self.base.learn(self._by_rung(rows), None if labels is None else labels.repeat(self.n_rungs))

    def _prepare(self, rows: Doubles, state: State) -> Array:
        prepared = self.base.prepare(self._by_rung(rows), state)
        return prepared.reshape(len(rows), self.n_rungs, *prepared.shape[1:])

    def _compare(self, queries: Array, references: Array) -> Doubles:
        out = np.empty((len(queries), len(references)))
        n_references = min(len(references), _PAIRS_PER_BLOCK // self.n_rungs**2)
        n_queries = max(_PAIRS_PER_BLOCK // (n_references * self.n_rungs**2), 1)
        for i in range(0, len(queries), n_queries):
            for j in range(0, len(references), n_references):
                costs = self._shift_costs(queries[i : i + n_queries], references[j : j + n_references])
                out[i : i + n_queries, j : j + n_references] = costs.min(axis=0)
        return out

    def _zoom(self, queries: Array, references: Array) -> Doubles:
        pairs = zip(queries, references, strict=True)
        best = [self._shifts[self._shift_costs(q[None], r[None]).argmin()] for q, r in pairs]
        return np.array([2 ** (shift / _RUNGS_PER_OCTAVE) for shift in best])

    @property
    def _shifts(self) -> list[int]:
        """Smallest first, so that a tie goes to the least change of scale."""
        return sorted(range(-self.reach, self.reach + 1), key=abs)

    def _shift_costs(self, queries: Array, references: Array) -> Doubles:
        """The mean distance between the windows' rungs, for each shift, query and reference."""
        flat = (rows.reshape(-1, *rows.shape[2:]) for rows in (queries, references))
        between = self.base.compare(*flat).reshape(len(queries), self.n_rungs, len(references), self.n_rungs)
        of_queries, of_references = _n_real_rungs(queries)[:, None], _n_real_rungs(references)
        costs = np.zeros((len(self._shifts), len(queries), len(references)))
        for cost, shift in zip(costs, self._shifts, strict=True):
            first, other = max(shift, 0), max(-shift, 0)
            overlap = np.minimum(of_queries - first, of_references - other).clip(0, _WINDOW)
            for rung in range(_WINDOW):
                cost += between[:, first + rung, :, other + rung] * (rung < overlap)
            cost[:] = np.where(overlap, cost / np.maximum(overlap, 1), np.inf)
        return costs


def _n_real_rungs(ladders: Array) -> Array:
    """How many rungs each ladder has before the repeats of its last."""
    differs = (ladders != ladders[:, -1:]).reshape(*ladders.shape[:2], -1).any(axis=2)
    counts: Array = (differs * np.arange(1, ladders.shape[1] + 1)).max(axis=1) + 1
    return counts


def _rungs(image: ArrayLike, mask: ArrayLike | None, count: int, whole: bool) -> Iterator[tuple[Array, Any]]:
    """Each rung, in the image's units, with its mask."""
    picture = admit(image, mask, outliers="ignore")
    dtype = np.asarray(image).dtype
    # The blur works in float32, so the image's own offset and gain are taken out first.
    values = _selected(image, mask)
    low, high = float(values.min()), float(values.max())
    span = high - low or max(abs(low), 1.0)
    planes = [picture.standardised(channel, (low, low + span)) for channel in range(len(picture.planes))]
    for index in range(count):
        step = 2 ** (index / _RUNGS_PER_OCTAVE)
        sigma = math.sqrt((_RUNG_BLUR * step) ** 2 - _CAMERA_BLUR**2)
        rows, columns = (_samples(side, step) for side in picture.shape)
        shrunk = [_interpolated(blur(plane, sigma, picture.mask), rows, columns) for plane in planes]
        rung = low + span * (shrunk[0] if len(shrunk) == 1 else np.stack(shrunk, axis=2)).astype(np.float64)
        inside = None
        if picture.mask is not None:
            inside = picture.mask[np.ix_(np.rint(rows).astype(int), np.rint(columns).astype(int))] != 0
        yield np.rint(rung).astype(dtype) if whole and dtype.kind != "f" else rung, inside


def _selected(image: ArrayLike, mask: ArrayLike | None) -> Array:
    pixels, inside = np.asarray(image), as_mask(mask, image, np.shape(image)[:2])
    return pixels if inside is None else pixels[inside]


def _samples(side: int, step: float) -> Doubles:
    """Positions `step` apart, about the centre of a side."""
    count = int((side - 1) / step) + 1
    return (np.arange(count) - (count - 1) / 2) * step + (side - 1) / 2


def _interpolated(plane: Floats, rows: Doubles, columns: Doubles) -> Floats:
    for axis, positions in enumerate((rows, columns)):
        before = positions.astype(int)
        share = np.expand_dims((positions - before).astype(np.float32), 1 - axis)
        first = plane.take(before, axis)
        plane = first + share * (plane.take(before + 1, axis, mode="clip") - first)
    return plane
