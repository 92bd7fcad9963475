"""Haralick's features, written as he defines them."""

import numpy as np

FOUR_DIRECTIONS = [(0, 1), (-1, 1), (-1, 0), (-1, -1)]


def quantised(image, levels=32, value_range=None, mask=None):
    """Grey levels, and -1 outside the mask."""
    values = image.astype(float)
    inside = np.ones(image.shape, bool) if mask is None else mask
    mean, deviation = values[inside].mean(), values[inside].std()
    low, high = value_range or (mean - 3 * deviation, mean + 3 * deviation)
    return np.where(inside, np.floor((values - low) * levels / (high - low)).clip(0, levels - 1), -1).astype(
        int
    )


def matrix(grey, levels, offset):
    counts = np.zeros((levels, levels))
    rows, columns = np.nonzero(grey >= 0)
    reach = max(map(abs, offset))
    others = np.pad(grey, reach, constant_values=-1)[rows + reach + offset[0], columns + reach + offset[1]]
    np.add.at(counts, (grey[rows, columns][others >= 0], others[others >= 0]), 1)
    return counts + counts.T


def entropy(shares):
    return -(shares[shares > 0] * np.log2(shares[shares > 0])).sum()


def haralick(counts):
    p = counts / counts.sum()
    i, j = np.indices(p.shape)
    mean = (i * p).sum()
    variance = ((i - mean) ** 2 * p).sum()
    plus, minus = np.bincount((i + j).ravel(), p.ravel()), np.bincount(abs(i - j).ravel(), p.ravel())
    sum_average, difference_average = ((i + j) * p).sum(), (abs(i - j) * p).sum()
    independent = np.outer(p.sum(axis=1), p.sum(axis=0))
    hx, hxy = entropy(p.sum(axis=1)), entropy(p)
    hxy1, hxy2 = -(p[p > 0] * np.log2(independent[p > 0])).sum(), entropy(independent)
    return [
        (p**2).sum(),
        ((i - j) ** 2 * p).sum(),
        ((i - mean) * (j - mean) * p).sum() / variance if variance else 1,
        variance,
        (p / (1 + (i - j) ** 2)).sum(),
        sum_average,
        ((i + j - sum_average) ** 2 * p).sum(),
        entropy(plus),
        hxy,
        ((abs(i - j) - difference_average) ** 2 * p).sum(),
        entropy(minus),
        (hxy - hxy1) / hx if hx else 0,
        np.sqrt(max(0, 1 - np.exp(-2 * (hxy2 - hxy)))),
    ]


def glcm(grey, levels=32, offsets=FOUR_DIRECTIONS):
    """A row of 13 for each offset, or None if an offset has no pair."""
    matrices = [matrix(grey, levels, offset) for offset in offsets]
    return np.array([haralick(counts) for counts in matrices]) if all(map(np.any, matrices)) else None
