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

_LEAST, _ABSOLUTE, _SQUARE, _RECIPROCAL, _PRODUCT = kernel.TERMS
# Shorter rows gain nothing from fixed point, and longer ones leave too few bits to each feature.
_FIXED_POINT_LENGTHS = range(32, 4097)
_FEWEST_FIXED_POINT_REFERENCES = 512  # fewer are quick enough in doubles
_WHOLE_MEMBERSHIP = 2**22
_LEAST_RELATIVE_SIZE = 0.1  # of the mean size, so that a feature near 0 does not outweigh the rest
_TERMS_PER_CALL = 2**32  # under a second, so that Ctrl-C is heard


def _unchanged(rows: Doubles, state: State) -> Array:
    return rows


@dataclass(frozen=True)
class Distance:
    """A distance in three steps, so that references are prepared once and compared many times.

    Parameters
    ----------
    name : str
        What reports call it.
    compare : callable
        `compare(queries, references)` takes prepared rows and gives the `(n_queries, n_references)` matrix.
    prepare : callable, optional
        `prepare(rows, state)` maps each row on its own. The default leaves the rows as they are.
    learn : callable, optional
        `learn(rows, labels)` gives the `state`, a dict of arrays fitted on training rows. Labels may be None.
    zoom : callable, optional
        For a distance that searches over scale, `zoom(queries, references)` takes equally many prepared rows
        and estimates for each pair how many times larger the query shows the texture.

    Examples
    --------
    >>> chebyshev = Distance("chebyshev", lambda q, r: abs(q[:, None] - r).max(axis=2))
    >>> chebyshev([[0, 0]], [[3, 4], [1, 0]])
    array([[4., 1.]])
    """

    name: str
    compare: Callable[[Array, Array], Doubles]
    prepare: Callable[[Doubles, State], Array] = _unchanged
    learn: Callable[[Doubles, Array | None], State] | None = None
    zoom: Callable[[Array, Array], Doubles] | None = None

    def __call__(self, queries: ArrayLike, references: ArrayLike, state: State | None = None) -> Doubles:
        """Compare every query with every reference.

        Parameters
        ----------
        queries, references : array_like of shape (n_rows, n_features)
            Feature rows.
        state : dict, optional
            What `learn` gave. By default it is learned from the references.

        Returns
        -------
        ndarray of shape (n_queries, n_references)
            The distances.
        """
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


DistanceLike: TypeAlias = str | Distance | Callable[[Doubles, Doubles], ArrayLike]


def pairwise(queries: ArrayLike, references: ArrayLike, distance: DistanceLike = "l2") -> Doubles:
    """The distances between two sets of feature rows.

    Parameters
    ----------
    queries, references : array_like of shape (n_rows, n_features)
        Feature rows.
    distance : str, Distance or callable
        A name from the table below. A callable takes two rows and gives a number, as for SciPy's `cdist`,
        or takes both matrices and gives the whole result.

    Returns
    -------
    ndarray of shape (n_queries, n_references)
        The distances.

    Notes
    -----
    | `distance` | Between a query q and a reference r |
    |---|---|
    | `"l1"`, `"l2"` | Σ abs(q − r); sqrt(Σ (q − r)²) |
    | `"l1_std"`, `"l2_std"` | the same, with each feature divided by its standard deviation |
    | `"cosine"` | 1 − cos of the angle between q and r; a row of zeros is at 1 from any other row |
    | `"chi2"` | ½ Σ (q − r)² / (q + r), for features that are not negative |
    | `"loglik"` | Σ q ln(q / r) − q + r, with bins floored at 1e-5: the G statistic over twice the count |
    | `"fc3"` | Santini and Jain's fuzzy contrast: m − Σ min(τq, τr) + 3 Σ abs(τq − τr), m features |

    τ is the logistic function of a standardised feature. Means and standard deviations come from the
    references, and a feature that is constant among them drops out. If most features are constant, as with
    one reference, their magnitudes stand in for their standard deviations.

    Equal rows are at exactly 0, except under FC3. All but `"loglik"` are symmetric. FC3, and L1 to 512 or
    more references of 32 to 4096 features, are summed in fixed point: always within 1e-4 of the exact value,
    and usually within 1e-7.

    References
    ----------
    Santini and Jain, "Similarity measures", IEEE TPAMI 21(9), 1999.

    Examples
    --------
    >>> pairwise([[0, 0]], [[3, 4], [1, 0]], "l2")
    array([[5., 1.]])
    >>> pairwise([[0, 0]], [[3, 4], [1, 0]], lambda q, r: abs(q - r).max())
    array([[4., 1.]])
    """
    return as_distance(distance)(queries, references)


def as_distance(distance: DistanceLike) -> Distance:
    """The `Distance` for anything that `distance=` takes. It pickles if a callable given here does."""
    if isinstance(distance, Distance):
        return distance
    if callable(distance):
        return Distance(getattr(distance, "__name__", type(distance).__name__), partial(_call, distance))
    return DISTANCES[options.choice("distance", distance, DISTANCES)]


def _call(
    function: Callable[[Doubles, Doubles], ArrayLike], queries: Doubles, references: Doubles
) -> Doubles:
    """Apply a user's function of two rows, or of two matrices, and check what it gives."""
    shape = len(queries), len(references)
    if 0 in shape:
        return np.empty(shape)
    queries, references = queries.view(), references.view()
    queries.flags.writeable = references.flags.writeable = False  # they may be a model's own rows
    try:
        of_rows = np.ndim(function(queries[0], references[0])) == 0
    except (ValueError, TypeError, IndexError):
        found = function(queries, references)  # if this fails too, the traceback shows both
    else:
        found = (
            np.array([np.array([function(query, row) for row in references]) for query in queries])
            if of_rows
            else function(queries, references)
        )
    out = np.array(found, np.float64)
    if out.shape != shape:
        raise ValueError(
            f"the distance function gave shape {out.shape} for {shape[0]} queries and {shape[1]} references; "
            "it must give a number for two rows, or the whole matrix for two matrices"
        )
    if not np.isfinite(out).all():
        raise ValueError("the distance function gave NaN or infinity; it must give a finite number")
    return out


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


def _unit_rows(rows: Doubles, state: State) -> Doubles:
    """Rows of length 1. A row of zeros points along an extra axis of its own."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    unit: Doubles = np.hstack(
        [rows / np.where(largest, largest, 1), largest == 0]
    )  # squares cannot underflow
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    return unit


def _cosine(queries: Doubles, references: Doubles) -> Doubles:
    # For unit rows 1 − q·r = ½ Σ (q − r)², which does not cancel at small angles.
    out = _sum_terms(_SQUARE, queries, references)
    out *= 0.5
    return out


def _moments(rows: Doubles, labels: Array | None) -> State:
    """Each feature's mean, and as `gain` the inverse of its standard deviation, or 0 if it is constant."""
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    varies = deviation > 1e-12 * np.abs(mean)
    return {"mean": mean, "gain": np.divide(1, deviation, out=np.zeros_like(mean), where=varies)}


def _standardised(rows: Doubles, state: State) -> Doubles:
    mean, gain = state["mean"], state["gain"]
    if rows.shape[1] != len(mean):
        raise ValueError(
            f"rows have {rows.shape[1]} features, but the distance was fitted on {len(mean)}; "
            "fit on images with the same number of channels"
        )
    if 2 * np.count_nonzero(gain) < len(gain):
        # The references are too alike to give a scale, so differences are relative to each feature's size.
        sizes = np.abs(mean)
        floor = _LEAST_RELATIVE_SIZE * sizes.mean() or 1.0
        gain = np.where(gain, gain, 1 / np.maximum(sizes, floor))
    standardised: Doubles = rows - mean
    standardised *= gain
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
        Distance("l1_std", _l1, _standardised, _moments),
        Distance("l2_std", _l2, _standardised, _moments),
        Distance("cosine", _cosine, _unit_rows),
        Distance("chi2", _chi2, partial(_histograms, 0.0)),
        Distance("loglik", _loglik, partial(_histograms, EMPTY_BIN)),
        Distance("fc3", _fc3, _memberships, _moments),
    )
}
