"""Blob features by their definition, on SciPy's filter and labels."""

import numpy as np
from scipy import ndimage

SIGMAS, BIASES = (1, 2, 4, 8, 16, 32), np.linspace(-1, 1, 9)


def residual(image, sigma, mask=None):
    inside = np.ones(image.shape, bool) if mask is None else mask
    plane = np.where(inside, (image - image[inside].mean()) / image[inside].std(), 0)
    weight = ndimage.gaussian_filter(inside.astype(float), sigma)
    return plane - ndimage.gaussian_filter(plane, sigma) / np.maximum(weight, 1e-300)


def shape_and_number(binary):
    labels, count = ndimage.label(binary)
    if not count:
        return 0, 0
    rows, columns = np.nonzero(binary)
    blob = labels[binary] - 1
    area = np.bincount(blob)
    down, across = (axis - (np.bincount(blob, axis) / area)[blob] for axis in (rows, columns))
    farthest = np.zeros(count)
    np.maximum.at(farthest, blob, np.hypot(down, across))
    return np.average((1 + np.sqrt(np.pi) * farthest) / np.sqrt(area) - 1, weights=area), count


def blobs(image, mask=None):
    inside = np.ones(image.shape, bool) if mask is None else mask
    rows = []
    for sigma in SIGMAS:
        above = residual(image, sigma, mask)
        for bias in BIASES:
            bright = above > bias + 1e-5
            rows += [shape_and_number(bright & inside), shape_and_number(~bright & inside)]
    shape, number = np.transpose(rows)
    return np.concatenate([np.log1p(shape), 0.1 * np.log1p(number * 40_000 / inside.sum())])
