"""Discriminant analysis for few examples: a cosine that discounts the ways in which a class's members differ.

Features are centred, divided by their standard deviations within classes, and whitened by the within-class
covariance, both shrunk towards a prior. With one example a class, the prior is all that there is.
"""

from collections.abc import Mapping

import numpy as np

from texcore._core.arrays import Array, Doubles, Floats

MOST_ROWS = 6000  # that a fit looks at
FEW_ROWS = 600  # that are all compared with each other
_VARIANCE_PRIOR = 0.1  # of the mean variance, added to each feature's
_COVARIANCE_PRIOR = 0.5  # of the mean eigenvalue, likewise
_MANY_ROWS, _N_AXES = 1500, 320  # beyond so many references, only the strongest axes are kept
# Vectors are this long, and rounded, so that their float32 dot products are exact in any order of summation.
_LENGTH = 4000


def sample(classes: Array, most: int, most_a_class: int) -> Array:
    """The indices of at most `most` rows, in whole classes as far as `most_a_class` allows, evenly spaced."""
    if len(classes) <= most:
        return np.arange(len(classes))
    members = class_members(classes)
    each = max(most_a_class, most // len(members))
    members = [rows[_evenly(len(rows), each)] for rows in members]
    n_classes = max(most * len(members) // sum(map(len, members)), 1)
    return np.sort(np.concatenate([members[index] for index in _evenly(len(members), n_classes)]))


def class_members(classes: Array) -> list[Array]:
    """The indices of each class's rows."""
    order = np.argsort(classes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def residuals(rows: Doubles, classes: Array) -> Doubles:
    """Each row less the mean of its class."""
    out = np.empty_like(rows)
    for members in class_members(classes):
        out[members] = rows[members] - rows[members].mean(axis=0)
    return out


def among(rows: Doubles) -> Doubles:
    """The plain cosine distances between centred rows."""
    vectors = whitened(rows, {})
    inverses = inverse_norms(vectors)
    return cosine_distances(vectors, inverses, vectors, inverses)


def confusion(rows: Doubles, classes: Array) -> float:
    """The expected share of rows that a soft nearest neighbour by plain cosine gives to another class."""
    chosen = sample(classes, FEW_ROWS, 6)
    distances, same = among(rows[chosen]), classes[chosen, None] == classes[chosen]
    votes = np.where(distances > 0, np.maximum(distances, 1e-3) ** -8, 0)  # neither itself nor a copy votes
    own = votes.sum(axis=1, where=same)
    return float(np.mean(1 - own[own > 0] / votes.sum(axis=1)[own > 0])) if own.any() else 1.0


def feature_gains(rows: Doubles, classes: Array, need: float = 1) -> Doubles:
    """For each feature, one over its standard deviation within classes, up to a factor."""
    variances = np.mean(residuals(rows, classes) ** 2, axis=0)
    typical = variances[variances > 0].mean() if variances.max() > 1e-12 else np.inf
    gains: Doubles = (variances / typical + _VARIANCE_PRIOR / need**2) ** -0.5
    return gains


def learn_whitening(
    rows: Doubles, classes: Array, n_references: int, need: float = 1, between: float = 0
) -> dict[str, Array]:
    """What `whitened` needs, from centred rows.

    A `need` under 1 strengthens the prior. `between` adds so much of the covariance of the classes' means.
    """
    rows = rows / _norms(rows)
    within = residuals(rows, classes)
    total = float(np.vdot(within, within))
    prior = _COVARIANCE_PRIOR / need * total / min(within.shape) if total > 1e-9 else 1.0
    if between:
        within += np.sqrt(between * prior) * (rows - within - rows.mean(axis=0))
    state = {}
    if np.vdot(within, within) > 1e-9:
        variances, directions = _principal_axes(within)
        state = {"directions": directions * np.sqrt(1 - (1 + variances / prior) ** -0.5)}
    if n_references > _MANY_ROWS and rows.shape[1] > _N_AXES:
        axes = _principal_axes(_shrunk(rows, state))[1][:, -_N_AXES:]
        state = {"axes": _shrunk(axes.T, state).T}
    # Rounding makes a saved model, which holds these as they are, half the size.
    return {name: matrix.astype(np.float32) for name, matrix in state.items()}


def whitened_length(state: Mapping[str, Array], n_features: int) -> int:
    for name in ("axes", "directions"):
        if name in state and (state[name].ndim != 2 or len(state[name]) != n_features):
            raise ValueError(f"the fitted {name} have shape {state[name].shape}; fit the descriptor again")
    return int(state["axes"].shape[1]) if "axes" in state else n_features


def whitened(rows: Doubles, state: Mapping[str, Array]) -> Floats:
    """Centred rows as vectors of whole numbers, for `cosine_distances`."""
    rows = (rows / _norms(rows)).astype(np.float32)
    rows = rows @ state["axes"] if "axes" in state else _shrunk(rows, state)
    vectors: Floats = np.rint(rows * (_LENGTH / _norms(rows)))
    return vectors


def inverse_norms(vectors: Floats) -> Doubles:
    squares = np.einsum("...i,...i", vectors, vectors).astype(np.float64)
    inverses: Doubles = np.where(squares > 0, 1 / np.sqrt(np.maximum(squares, 1)), 0)
    return inverses


def cosine_distances(
    queries: Floats, of_queries: Doubles, references: Floats, of_references: Doubles
) -> Doubles:
    """One less the cosines between `whitened` vectors, given their `inverse_norms`; 0 for equal ones."""
    distances: Doubles = 1 - (queries @ references.T) * (of_queries[:, None] * of_references)
    distances[distances < 1e-12] = 0
    return distances


def _evenly(count: int, most: int) -> Array:
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _norms(rows: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.maximum(norms, 1e-30)


def _shrunk(rows: Array, state: Mapping[str, Array]) -> Array:
    if "directions" not in state:
        return rows
    shrunk: Array = rows - (rows @ state["directions"]) @ state["directions"].T
    return shrunk


def _principal_axes(rows: Doubles) -> tuple[Doubles, Doubles]:
    """The eigenvalues of `rows.T @ rows` that are not zero, rising, and their vectors as columns."""
    few = len(rows) < rows.shape[1]
    values, vectors = np.linalg.eigh(rows @ rows.T if few else rows.T @ rows)
    kept = values > 1e-9 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, rows.T @ vectors / np.sqrt(values) if few else vectors
