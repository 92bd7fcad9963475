"""Distances between rows of features."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore._core.kernels import pairwise as kernel
from texcore._core.threads import threads_for

__all__ = ["DISTANCES", "Distance", "pairwise"]

State: TypeAlias = Mapping[str, Array]

# What an empty bin of a unit-sum histogram counts as: about one pixel of a 316x316 image.
EMPTY_BIN = 1e-5
MAX_FEATURE = 1e150

_LEAST, _ABSOLUTE, _SQUARE, _RECIPROCAL, _PRODUCT = range(5)
# Shorter rows gain nothing from fixed point, and longer ones leave too few bits to each feature.
_FIXED_POINT_LENGTHS = range(32, 4097)
_FEWEST_FIXED_POINT_REFERENCES = 512  # fewer are quick enough in doubles
_WHOLE_MEMBERSHIP = 2**22
_TERMS_PER_CALL = 2**32  # under a second, so that Ctrl-C is heard


def _unchanged(rows: Doubles, state: State) -> Array:
    return rows


@dataclass(frozen=True)
class Distance:
    """A distance in three steps, so that references are prepared once and compared many times.

    `learn(rows, labels)` gives the arrays that it fits on training rows; labels may be None.
    `prepare(rows, state)` maps each row on its own. `compare(queries, references)` takes prepared rows.
    `zoom(queries, references)`, for a distance that searches over scale, takes equally many prepared rows
    and estimates for each pair how many times larger the query shows the texture.
    """

    name: str
    compare: Callable[[Array, Array], Doubles]
    prepare: Callable[[Doubles, State], Array] = _unchanged
    learn: Callable[[Doubles, Array | None], State] | None = None
    zoom: Callable[[Array, Array], Doubles] | None = None

    def __call__(self, queries: ArrayLike, references: ArrayLike, state: State | None = None) -> Doubles:
        """The `(n_queries, n_references)` matrix. Without a `state`, it is learned from the references."""
        queries, references = as_rows("queries", queries), as_rows("references", references)
        if queries.shape[1] != references.shape[1]:
            raise ValueError(
                f"queries have {queries.shape[1]} features and references {references.shape[1]}; "
                "extract both with the same options, from images with the same number of channels"
            )
        if not len(queries) or not len(references):
            return np.empty((len(queries), len(references)))
        if state is None:
            state = self.learn(references, None) if self.learn else {}
        return self.compare(self.prepare(queries, state), self.prepare(references, state))


def pairwise(queries: ArrayLike, references: ArrayLike, distance: str = "l2") -> Doubles:
    """The `(n_queries, n_references)` distances between two sets of feature rows.

    | `distance` | Between a query q and a reference r |
    |---|---|
    | `"l1"`, `"l2"` | Σ abs(q − r); sqrt(Σ (q − r)²) |
    | `"l1_std"`, `"l2_std"` | the same, with each feature divided by its deviation; constant ones drop out |
    | `"chi2"` | ½ Σ (q − r)² / (q + r), for features that are not negative |
    | `"loglik"` | Σ q ln(q / r) − q + r, with bins floored at 1e-5: the G statistic over twice the count |
    | `"fc3"` | Santini and Jain's fuzzy contrast: m − Σ min(τq, τr) + 3 Σ abs(τq − τr), m features |

    Means and deviations come from the references. τ is the logistic function of a standardised feature.
    FC3, and L1 to 512 or more references of 32 to 4096 features, are summed in fixed point: always within
    1e-4 of the exact value, and usually within 1e-7. Equal rows have an L1 distance of exactly 0.

    >>> pairwise([[0, 0]], [[3, 4], [1, 0]], "l2")
    array([[5., 1.]])
    """
    return named(distance)(queries, references)


def named(distance: str) -> Distance:
    return DISTANCES[options.choice("distance", distance, DISTANCES)]


def as_rows(name: str, rows: ArrayLike) -> Doubles:
    """Check a matrix of feature rows."""
    array = np.asarray(rows)
    if array.dtype.kind not in "uifb":
        raise TypeError(f"{name} has dtype {array.dtype}; pass rows of real features, as extract returns")
    if array.ndim != 2 or (len(array) and not array.shape[1]):
        raise ValueError(f"{name} has shape {array.shape}; pass (n_images, n_features), or row[None] for one")
    if array.size and not -MAX_FEATURE < float(array.min()) <= float(array.max()) < MAX_FEATURE:
        raise ValueError(f"{name} has non-finite values, or values beyond {MAX_FEATURE:g}; drop those rows")
    return np.require(array, np.float64, ("C", "A"))


def _steps(queries: Array, references: Array) -> Iterator[slice]:
    step = max(64, _TERMS_PER_CALL // max(references.size, 1))
    return (slice(top, top + step) for top in range(0, len(queries), step))


def _sum_terms(term: int, queries: Array, references: Array) -> Doubles:
    out = np.empty((len(queries), len(references)))
    n_threads = threads_for((0.03 * len(queries) + 0.3) * references.size)
    for some in _steps(queries, references):
        kernel.sum_terms(term, queries[some], references, out[some], n_threads)
    return out


def _power_of_two_above(value: float) -> float:
    return math.ldexp(1.0, math.frexp(max(value, 1e-200))[1])


def _magnitudes(rows: Doubles) -> Doubles:
    out = np.empty(len(rows))
    kernel.magnitudes(rows, out, threads_for(0.2 * rows.size))
    return out


def _rounded(rows: Doubles, gains: Doubles) -> tuple[Array, Doubles]:
    whole, sums = np.empty(rows.shape, np.int32), np.empty(len(rows))
    kernel.round_rows(rows, gains, whole, sums, threads_for(0.3 * rows.size))
    return whole, sums


def _l1(queries: Doubles, references: Doubles) -> Doubles:
    # abs(q − r) = q + r − 2 min(q, r), whose minima and sums are far quicker in int32 than in doubles.
    if queries.shape[1] not in _FIXED_POINT_LENGTHS or len(references) < _FEWEST_FIXED_POINT_REFERENCES:
        return _sum_terms(_ABSOLUTE, queries, references)
    largest = _magnitudes(references).max()
    unit = _power_of_two_above(1.25 * largest) / 2**30
    fits = _magnitudes(queries) < 2**31 * 0.99 * unit - largest
    whole_queries, of_queries = _rounded(queries, fits / unit)
    whole_references, of_references = _rounded(references, np.full(len(references), 1 / unit))
    out = _sum_terms(_LEAST, whole_queries, whole_references)
    # Rounding moves a term by at most one unit, so a sum above this floor is within 1e-4.
    floors = np.where(fits, 1e4 * queries.shape[1], np.inf)
    for some in _steps(queries, references):
        n_threads = threads_for(out[some].size)
        kernel.minima_to_l1(
            queries[some],
            references,
            of_queries[some],
            of_references,
            unit,
            floors[some],
            out[some],
            n_threads,
        )
    return out


def _l2(queries: Doubles, references: Doubles) -> Doubles:
    out = _sum_terms(_SQUARE, queries, references)
    return np.sqrt(out, out=out)


def _chi2(queries: Doubles, references: Doubles) -> Doubles:
    # (q − r)² / (q + r) = q + r − 4 / (1/q + 1/r), and the kernel adds four reciprocals in one division.
    unit = _power_of_two_above(max(queries.max(), references.max()))
    inverses = [unit / np.maximum(rows, 1e-60 * unit) for rows in (queries, references)]
    out = _sum_terms(_RECIPROCAL, *inverses)
    out *= -2 * unit
    return _add_row_sums(out, 0.5 * queries.sum(axis=1), 0.5 * references.sum(axis=1))


def _loglik(queries: Doubles, references: Doubles) -> Doubles:
    out = _sum_terms(_PRODUCT, queries, -np.log(references))
    return _add_row_sums(out, (queries * (np.log(queries) - 1)).sum(axis=1), references.sum(axis=1))


def _fc3(queries: Array, references: Array) -> Doubles:
    # abs(q − r) = q + r − 2 min(q, r)
    out = _sum_terms(_LEAST, queries, references)
    out *= -7 / _WHOLE_MEMBERSHIP
    out += queries.shape[1] + 3 / _WHOLE_MEMBERSHIP * queries.sum(axis=1, dtype=np.int64, keepdims=True)
    out += 3 / _WHOLE_MEMBERSHIP * references.sum(axis=1, dtype=np.int64)
    return out


def _add_row_sums(out: Doubles, of_queries: Doubles, of_references: Doubles) -> Doubles:
    """Add the parts that depend on one row alone. What cancels to rounding error, as for equal rows, is 0."""
    step = max(1, 2**15 // len(of_references))  # a block that stays in cache
    for top in range(0, len(out), step):
        block, own = out[top : top + step], of_queries[top : top + step, None]
        block += own + of_references
        np.putmask(block, block <= 1e-14 * np.abs(own), 0)
    return out


def _histograms(floor: float, rows: Doubles, state: State) -> Doubles:
    if rows.min() < 0:
        raise ValueError("features are negative, but chi2 and loglik compare histograms; use l1 or l2")
    return np.maximum(rows, floor) if floor else rows


def _spreads(rows: Doubles, labels: Array | None) -> State:
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    varies = deviation > 1e-12 * np.abs(mean)
    return {"mean": mean, "gain": np.divide(1, deviation, out=np.zeros_like(mean), where=varies)}


def _standardised(rows: Doubles, state: State) -> Doubles:
    if rows.shape[1] != len(state["mean"]):
        raise ValueError(
            f"rows have {rows.shape[1]} features, but the spreads were fitted on {len(state['mean'])}; "
            "fit on images with the same number of channels"
        )
    standardised: Doubles = rows - state["mean"]
    standardised *= state["gain"]
    return standardised


def _memberships(rows: Doubles, state: State) -> Array:
    # Memberships lie between 0 and 1, so fixed point holds them whatever the features' scale.
    standardised = _standardised(rows, state)
    odds = np.clip(standardised, -40, 40, out=standardised).astype(np.float32)
    np.exp(np.negative(odds, out=odds), out=odds)
    odds += 1
    return np.rint(np.divide(_WHOLE_MEMBERSHIP, odds, out=odds), out=odds).astype(np.int32)


DISTANCES = {
    distance.name: distance
    for distance in (
        Distance("l1", _l1),
        Distance("l2", _l2),
        Distance("l1_std", _l1, _standardised, _spreads),
        Distance("l2_std", _l2, _standardised, _spreads),
        Distance("chi2", _chi2, partial(_histograms, 0.0)),
        Distance("loglik", _loglik, partial(_histograms, EMPTY_BIN)),
        Distance("fc3", _fc3, _memberships, _spreads),
    )
}
