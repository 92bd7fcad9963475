"""What cross-validation among the references shows: whether size matters, the weights, and how sure to be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texcore._algorithms import discriminant, voting
from texcore._algorithms.surface_distance import VIEW_SEARCH, least_distances
from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance

USUAL_TEMPERATURE = 0.13  # a class's probability goes as its distance to the power of -1 / temperature

_N_FOLDS = 4
_SIZES = np.array([0.0, 0.6, 2.0])  # how much more a match at another zoom may cost
_TEMPERATURES = USUAL_TEMPERATURE * 2 ** np.arange(-7, 6, 0.25)
_SHARES = (0.03, 0.12, 0.25, 0.4, 0.5, 0.6, 0.75, 0.88, 0.97)
_TWINS = 0.25  # different materials were never this near at another zoom


class Tuning(NamedTuple):
    """The last two are held-out references' distances to the nearest of their own class and of any other."""

    size: float
    weights: Doubles
    temperature: float
    to_own: Doubles
    to_other: Doubles


class _Fold(NamedTuple):
    """For each expert, the distances under each size to the fitted references, and among them."""

    truth: Array
    classes: Array
    apart: list[Doubles]
    among: list[Doubles]


def log_probabilities(distances: Doubles, temperature: float) -> Doubles:
    logits = -np.log(np.maximum(distances, 1e-300)) / temperature
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def tune(
    experts: Sequence[tuple[Distance, slice]], rows: Doubles, classes: Array, groups: Array, pooled: bool
) -> Tuning:
    """Hold out some of the references in turn. `pooled` is for cosines, which `voting` can average."""
    chosen = discriminant.sample(classes, 400 if pooled else 200, 6)
    rows, classes = rows[chosen], np.unique(classes[chosen], return_inverse=True)[1]
    folds = [
        _fold(experts, rows, classes, fitted, held, pooled)
        for fitted, held in _splits(rows, classes, groups[chosen])
    ]
    weights = np.full(len(experts), 1 / len(experts))
    searching = [columns for distance, columns in experts if distance is VIEW_SEARCH]
    if not folds:
        size = _size_of_twins(rows[:, searching[0]], classes) if searching else 0.0
        return Tuning(size, weights, USUAL_TEMPERATURE, np.empty(0), np.empty(0))

    def outcome(choice: int, weights: Doubles) -> list[tuple[Doubles, Array]]:
        return [(_class_distances(fold, choice, weights, pooled), fold.truth) for fold in folds]

    choice, found = 0, outcome(0, weights)
    for other in range(1, len(_SIZES)) if searching else ():
        # Zoom may vary in use though it does not among the references, so size counts only where it must.
        errors, trial = _soft_errors(found), outcome(other, weights)
        if _soft_errors(trial) < min(0.6 * errors, errors - 0.4):
            choice, found = other, trial
    loss, temperature = _calibrated(found)
    for index in range(len(experts) if len(experts) > 2 else len(experts) - 1):
        start = weights
        for share in _SHARES:
            tried = start * (1 - share) / (1 - start[index])
            tried[index] = share
            trial_loss, trial_temperature = _calibrated(outcome(choice, tried))
            trial_loss -= 0.5 * np.log(tried * len(tried)).sum()  # a Dirichlet prior, for few references
            if trial_loss < loss:
                loss, temperature, weights = trial_loss, trial_temperature, tried
    to_own, to_other = [], []
    for fold in folds:
        distances, same = _mixed(fold.apart, choice, weights), fold.truth[:, None] == fold.classes
        to_own.append(distances.min(axis=1, where=same, initial=np.inf))
        to_other.append(distances.min(axis=1, where=~same, initial=np.inf))
    return Tuning(
        float(_SIZES[choice]), weights, temperature, np.concatenate(to_own), np.concatenate(to_other)
    )


def _splits(rows: Doubles, classes: Array, groups: Array) -> Iterator[tuple[Array, Array]]:
    """The fitted and held-out rows of each fold. A group stays together, and repeated rows count once."""
    kept = np.array(sorted({row.tobytes(): index for index, row in enumerate(rows)}.values()))
    names = [(group, 0) if group else ("", index) for index, group in zip(kept, groups[kept], strict=True)]
    dealt: dict[tuple[str, int], int] = {}
    for position in np.argsort(classes[kept], kind="stable"):
        dealt.setdefault(names[position], len(dealt) % _N_FOLDS)
    folds = np.array([dealt[name] for name in names])
    for fold in range(_N_FOLDS):
        fitted, held = kept[folds != fold], kept[folds == fold]
        if len(held := held[np.isin(classes[held], classes[fitted])]):
            yield fitted, held


def _fold(
    experts: Sequence[tuple[Distance, slice]],
    rows: Doubles,
    classes: Array,
    fitted: Array,
    held: Array,
    pooled: bool,
) -> _Fold:
    present, codes = np.unique(classes[fitted], return_inverse=True)
    fold = _Fold(np.searchsorted(present, classes[held]), codes, [], [])
    for distance, columns in experts:
        references, queries = (np.ascontiguousarray(rows[some, columns]) for some in (fitted, held))
        state = distance.learn(references, codes) if distance.learn else {}
        known = distance.prepare(references, state)
        for found, asked in [(fold.apart, distance.prepare(queries, state)), *[(fold.among, known)] * pooled]:
            searches = distance is VIEW_SEARCH
            found.append(
                least_distances(asked, known, _SIZES) if searches else distance.compare(asked, known)[None]
            )
    return fold


def _mixed(distances: list[Doubles], choice: int, weights: Doubles) -> Doubles:
    parts = (
        weight * each[min(choice, len(each) - 1)] for weight, each in zip(weights, distances, strict=True)
    )
    return np.asarray(sum(parts))


def _class_distances(fold: _Fold, choice: int, weights: Doubles, pooled: bool) -> Doubles:
    mates = None
    if pooled:
        among = _mixed(fold.among, choice, weights)
        mates = voting.find_mates(fold.classes, lambda some: among[np.ix_(some, some)])
    return voting.class_distances(_mixed(fold.apart, choice, weights), fold.classes, mates)


def _of_truth(found: list[tuple[Doubles, Array]], temperature: float) -> Doubles:
    """The log probability of each held-out reference's own class."""
    return np.concatenate(
        [
            log_probabilities(distances, temperature)[np.arange(len(truth)), truth]
            for distances, truth in found
        ]
    )


def _soft_errors(found: list[tuple[Doubles, Array]]) -> float:
    return float(np.sum(1 - np.exp(_of_truth(found, USUAL_TEMPERATURE))))


def _calibrated(found: list[tuple[Doubles, Array]]) -> tuple[float, float]:
    """The least log loss and its temperature. A prior keeps a few easy references from teaching certainty."""

    def loss(temperature: float) -> float:
        # One wrong label among the references must not flatten every answer.
        wrong = -np.logaddexp(_of_truth(found, temperature), np.log(1e-3))
        return float(wrong.sum() + 2 * np.log(temperature / USUAL_TEMPERATURE) ** 2)

    coarse = 4 * int(np.argmin([loss(temperature) for temperature in _TEMPERATURES[::4]]))
    return min((loss(each), float(each)) for each in _TEMPERATURES[max(coarse - 3, 0) : coarse + 4])


def _size_of_twins(rows: Doubles, classes: Array) -> float:
    """With nothing to hold out: size matters if two classes are all but equal at another zoom."""
    assert VIEW_SEARCH.learn
    prepared = VIEW_SEARCH.prepare(np.ascontiguousarray(rows), VIEW_SEARCH.learn(rows, classes))
    free, fixed = least_distances(prepared, prepared, np.array([0, 100.0]))
    twins = (free < _TWINS) & (fixed > 1.5 * free) & (classes[:, None] != classes)
    return float(_SIZES[-1]) if twins.any() else 0.0
