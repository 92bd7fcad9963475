"""Pictures whose right labels are known."""

import numpy as np
from scipy import ndimage
from skimage import data

SAMPLES = np.array([data.grass(), data.brick(), data.gravel()])


def layout(side=256):
    """A wavy border between 1 and 2, a disc of 3, and a second patch of 1."""
    rows, columns = np.indices((side, side)) * 256 / side
    truth = np.where(columns < 120 + 14 * np.sin(rows / 17), 1, 2)
    truth[np.hypot(rows - 160, columns - 120) < 58] = 3
    truth[np.hypot(rows, columns - 256) < 75] = 1
    return truth


def mosaic(truth, shift=0):
    rows, columns = np.indices(truth.shape)
    return SAMPLES[truth - 1, (rows + shift) % 512, (columns + shift) % 512]


def strokes(truth, length=20):
    """A stroke at the deepest point of each label."""
    marks = np.zeros_like(truth)
    for label in np.unique(truth):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        marks[row - 1 : row + 2, max(column - length, 0) : column + length] = label
    return marks * (marks == truth)


def grains(seed, share=0.3, size=4, side=128):
    """Bright grains, labelled 2, on a noisy ground."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), size)
    truth = 1 + (field > np.quantile(field, 1 - share))
    return (ndimage.gaussian_filter(50.0 * truth, 0.7) + rng.normal(40, 9, truth.shape)).astype(
        np.uint8
    ), truth


def coating(seed, side=128):
    """A thin layer, labelled 2, between a coat and its base. Inclusions in the coat have the layer's tone."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((side, side))
    depth = rows - side * rng.uniform(0.4, 0.6) + 5 * np.sin(columns / 15 + seed)
    layer, lumps = (depth > 0) & (depth < 7), ndimage.gaussian_filter(rng.normal(size=rows.shape), 3) > 0.1
    tones = np.where(layer | (lumps & (depth < -4)), 90.0, np.where(depth > 0, 120, 180))
    return (ndimage.gaussian_filter(tones, 0.7) + rng.normal(0, 6, rows.shape)).astype(np.uint8), 1 + layer


def agreement(found, truth):
    """The share of pixels right, if each label found stands for the true one that it covers most."""
    return sum(np.bincount(truth[found == label]).max() for label in np.unique(found)) / truth.size


def overlap(found, truth, label=2):
    return np.sum((found == label) & (truth == label)) / np.sum((found == label) | (truth == label))
