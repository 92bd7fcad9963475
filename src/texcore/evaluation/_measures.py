"""The arithmetic of the experiments, on plain arrays."""

import math

import numpy as np

from texcore._core.arrays import Array, Doubles

SIGNIFICANCE = 0.01
TIE_RULES = ("nearest", "lowest")

_EXACT_BELOW = 25
_Z_95 = 1.959964


def nearest(distances: Doubles, barred: Array, count: int) -> Array:
    """The columns of each row's `count` least distances that are not barred, in order; -1 past the last.

    >>> nearest(np.array([[5.0, 1, 0, 1]]), np.array([[False, False, True, False]]), 4)
    array([[ 1,  3,  0, -1]])
    """
    distances = np.fmin(distances, np.finfo(np.float64).max, dtype=np.float64)
    distances[barred] = np.inf
    found, rows = np.empty((len(distances), count), int), np.arange(len(distances))
    for column in found.T:
        least = distances.argmin(axis=1)
        column[:] = np.where(distances[rows, least] < np.inf, least, -1)
        distances[rows, least] = np.inf
    return found


def most_frequent(decisions: Array, truth: Array) -> Array:
    """Each row's most frequent class. Where a wrong class ties with the right one, it is taken.

    >>> most_frequent(np.array([[0, 2, 0], [0, 2, 1]]), np.array([0, 0]))
    array([0, 1])
    """
    size = int(decisions.max()) + 1
    pairs, counts = np.unique(np.arange(len(truth))[:, None] * size + decisions, return_counts=True)
    rows, classes = np.divmod(pairs, size)
    order = np.lexsort((classes == truth[rows], -counts, rows))
    return np.asarray(classes[order][np.unique(rows, return_index=True)[1]])


def vote(neighbours: Array, ties: str) -> Array:
    """The k-NN decision for k = 1, 2, ..., from each query's neighbours' classes, nearest first.

    A class of -1 stands for no neighbour. A tied vote goes to the class with the `"nearest"` member, or to
    the `"lowest"` class.

    >>> vote(np.array([[2, 0, 0]]), "nearest"), vote(np.array([[2, 0, 0]]), "lowest")
    (array([[2, 2, 0]]), array([[2, 0, 0]]))
    """
    decisions = np.empty_like(neighbours)
    support = np.zeros_like(neighbours)
    for k in range(neighbours.shape[1]):
        support += (neighbours == neighbours[:, k, None]) & (neighbours >= 0)
        leading = support == support.max(axis=1, keepdims=True)
        if ties == "nearest":
            decisions[:, k] = neighbours[np.arange(len(neighbours)), leading.argmax(axis=1)]
        else:
            decisions[:, k] = np.where(leading, neighbours, neighbours.max()).min(axis=1)
    return decisions


def relative_decrease(baseline: float, accuracy: float) -> float:
    """How much of the baseline accuracy is lost, in percent; a gain counts as 0.

    >>> relative_decrease(80, 60), relative_decrease(80, 90)
    (25.0, 0.0)
    """
    return 100 * (baseline - accuracy) / baseline if accuracy < baseline else 0.0


def mcnemar(first: Array, second: Array) -> float:
    """The two-sided p-value that two paired series of right and wrong answers have the same error rate.

    Below 25 disagreements it is the exact binomial test; from there on, chi-square with Edwards's correction.
    """
    lost, gained = int((first & ~second).sum()), int((~first & second).sum())
    total = lost + gained
    if total < _EXACT_BELOW:
        return min(1.0, 2 * sum(math.comb(total, k) for k in range(min(lost, gained) + 1)) / 2.0**total)
    return math.erfc(max(abs(lost - gained) - 1, 0) / math.sqrt(2 * total))


def interval(
    accuracy: float, scores: Doubles, units: Array, weights: Doubles | None = None
) -> tuple[float, float]:
    """Wilson's 95% interval around an accuracy in percent, for images that are related within units.

    The sample size is the number of independent answers that would vary as little as these scores' weighted
    mean does from unit to unit, and at most Kish's effective number of images. Where nothing varies it is at
    most the number of units.
    """
    _, members = np.unique(units, return_inverse=True)
    weights = np.full(len(scores), 1 / len(scores)) if weights is None else weights / weights.sum()
    mean = float(weights @ scores)
    variance = (np.bincount(members, weights * (scores - mean)) ** 2).sum()
    size = min(
        mean * (1 - mean) / variance if variance > 1e-18 else members.max() + 1, 1 / float(weights @ weights)
    )
    share, pull = accuracy / 100, _Z_95**2 / size
    reach = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4)
    low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return min(max(100 * low, 0), accuracy), max(min(100 * high, 100), accuracy)


def ranks_of(distances: Doubles, wanted: Array, left_out: Array | None = None) -> Doubles:
    """The rank within its row, from 1, of each wanted distance. Equal distances share their mean rank.

    >>> ranks_of(np.array([[0.0, 5, 2, 2]]), np.array([[False, True, True, False]]))
    array([4. , 2.5])
    """
    ranks = []
    for index, row in enumerate(distances):
        ordered = np.sort(row if left_out is None else row[~left_out[index]])
        values = row[wanted[index]]
        ranks.append((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / 2)
    return np.concatenate(ranks)


def rating(rank: float, class_size: float) -> str:
    """`+` for a rank in the nearer half of as many images as a class has, `o` in the rest, `-` beyond."""
    return "+" if rank <= (class_size + 1) / 2 else "o" if rank <= class_size else "-"
