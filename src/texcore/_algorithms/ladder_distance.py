"""The layout of a `scale_ladder` row, and the distance that searches over the shift between two of them."""

import numpy as np

from texcore._algorithms.ladder_colour import COLOUR_NAMES
from texcore._algorithms.ladder_network import CODE_LENGTH
from texcore._algorithms.rungs import RUNGS_PER_OCTAVE
from texcore._core.arrays import Array, Doubles
from texcore._core.kernels import ladder_search as kernel
from texcore._core.threads import threads_for
from texcore.distances import Distance, State

# The gap in each colour feature that halves its effect.
_COLOUR_GAPS = np.array([1, 0.2, 0.2, 0.08, 0.08])
_TINT_STRENGTH = 0.2
# With this many more references than classes, their own scatter has half of its full say.
_HALF_TRUST = 10
_PAIRS_A_CALL = 2_000_000
_SHIFTS = np.arange(-2 * RUNGS_PER_OCTAVE, 2 * RUNGS_PER_OCTAVE + 1)
# Factors on the mismatch. Few rungs overlap past an octave's shift, and they match by chance more easily.
_PENALTIES = 1.0 + 0.1 * np.maximum(abs(_SHIFTS) - RUNGS_PER_OCTAVE, 0)


def _rungs_of(rows: Doubles) -> Doubles:
    """The rows as `(n_rows, n_rungs, 1 + CODE_LENGTH)`: each rung's weight, then its code."""
    n_rungs, spare = divmod(rows.shape[1] - len(COLOUR_NAMES), 1 + CODE_LENGTH)
    if spare or n_rungs < 1:
        raise ValueError(f"features have {rows.shape[1]} columns, which no scale_ladder has; pass whole rows")
    return rows[:, len(COLOUR_NAMES) :].reshape(len(rows), n_rungs, 1 + CODE_LENGTH)


def _learn(rows: Doubles, labels: Array | None) -> State:
    """A matrix that shrinks the directions in which references of one class differ."""
    rungs = _rungs_of(rows)
    if labels is None:
        return {}
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    scatter = np.zeros((CODE_LENGTH, CODE_LENGTH))
    for rung in rungs.transpose(1, 0, 2):
        shares, codes = rung[:, :1] ** 2, rung[:, 1:]
        sums = np.zeros((len(sizes), 1 + CODE_LENGTH))
        np.add.at(sums, classes, np.hstack([shares, shares * codes]))
        means = sums[:, 1:] / np.maximum(sums[:, :1], 1e-300)
        departures = rung[:, :1] * (codes - means[classes])
        scatter += departures.T @ departures
    total, n_spare = np.trace(scatter), len(rows) - len(sizes)
    if not total > 1e-6:
        return {}
    trust = 1.5 * n_spare / (n_spare + _HALF_TRUST)
    variances, directions = np.linalg.eigh(np.eye(CODE_LENGTH) + trust * CODE_LENGTH * scatter / total)
    return {"whitening": ((directions / np.sqrt(variances)) @ directions.T).astype(np.float32)}


def _prepare(rows: Doubles, state: State) -> Array:
    n_rungs = _rungs_of(rows).shape[1]
    layout = [
        ("colour", np.float64, len(COLOUR_NAMES)),
        ("weights", np.float64, (n_rungs,)),
        ("codes", np.int16, n_rungs * CODE_LENGTH),
    ]
    whitening = state.get("whitening")
    if whitening is not None:
        if whitening.shape != (CODE_LENGTH, CODE_LENGTH):
            raise ValueError(f"the fitted whitening has shape {whitening.shape}; fit the descriptor again")
        whitening = np.ascontiguousarray(whitening, np.float32)
    ladders = np.empty(len(rows), layout)
    ladders["colour"] = rows[:, : len(COLOUR_NAMES)] / _COLOUR_GAPS
    rows = np.ascontiguousarray(rows, np.float64)
    kernel.prepare(rows, whitening, ladders["codes"], ladders["weights"], threads_for(rows.size))
    return ladders


def _compare(queries: Array, references: Array) -> Doubles:
    if queries.dtype != references.dtype:
        raise ValueError("queries and references have different numbers of rungs; use the same rungs=")
    out = np.empty((len(queries), len(references)))
    step = max(1, _PAIRS_A_CALL // max(len(references), 1))
    for start in range(0, len(queries), step):
        some, found = queries[start : start + step], out[start : start + step]
        kernel.search(
            some["codes"], some["weights"], some["colour"],
            references["codes"], references["weights"], references["colour"],
            _PENALTIES, _TINT_STRENGTH, found, threads_for(20 * len(_SHIFTS) * found.size),
        )  # fmt: skip
    return out


def _zoom(queries: Array, references: Array) -> Doubles:
    """The zoom of each pair's best shift, in whole rungs. At a positive shift the query shows it larger."""
    if queries.shape != references.shape or queries.dtype != references.dtype:
        raise ValueError(f"zoom takes pairs, but has {len(queries)} queries and {len(references)} references")
    mismatches = np.empty((len(queries), len(_SHIFTS)))
    kernel.paired_mismatches(
        queries["codes"], queries["weights"], references["codes"], references["weights"], mismatches
    )
    # The least shift wins a tie, as between two flat images.
    best = (mismatches * _PENALTIES + 1e-6 * abs(_SHIFTS)).argmin(axis=1)
    zoom: Doubles = 2 ** (_SHIFTS[best] / RUNGS_PER_OCTAVE)
    return zoom


SHIFT_SEARCH = Distance("shift_search", _compare, _prepare, _learn, _zoom)
