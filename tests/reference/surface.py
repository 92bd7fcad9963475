"""`surface`'s views, colour statistics and direction, in plain float64 NumPy."""

import numpy as np
from scipy import ndimage

BINOMIAL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64


def shrunk(planes, step):
    for axis in (1, 2):
        length = planes.shape[axis]
        centres = (np.arange(int(length / step)) + 0.5) * step
        sources = np.arange(-2, length + 2)
        weights = np.maximum(1 - abs(sources + 0.5 - centres[:, None]) / step, 0)
        lines = np.moveaxis(planes, axis, -1)[..., sources.clip(0, length - 1)]
        planes = np.moveaxis(lines @ (weights / weights.sum(axis=1, keepdims=True)).T, -1, axis)
    return planes


def view(image, index):
    planes = np.moveaxis(np.atleast_3d(image), 2, 0).astype(float)
    for _ in range(index // 2):
        planes = shrunk(planes, 2)
    return shrunk(planes, np.sqrt(2)) if index % 2 else planes


def smoothed(plane, taps):
    return ndimage.correlate1d(ndimage.correlate1d(plane, taps, 0), taps, 1)


def colour_statistics(planes):
    """The log sizes, and the channels' means, log deviations and correlations, of three planes."""
    means = planes.mean(axis=(1, 2), keepdims=True)
    red, green, blue = np.log2((planes - means) / (means + 0.01 * means.max()) + 1.1)
    sizes, bands, slopes = [], [], []
    for plane in (0.3 * red + 0.59 * green + 0.11 * blue, red - green, blue - green):
        level = smoothed(plane, [0.15, 0.7, 0.15])
        blurred = smoothed(level, BINOMIAL)
        gradient = (ndimage.sobel(level, 1) + 1j * ndimage.sobel(level, 0)) / 8
        own = [level - blurred, blurred - smoothed(blurred, np.kron(BINOMIAL, [1, 0, 0])[:-2]), abs(gradient)]
        sizes.append([abs(each).mean() + 4e-4 for each in (*own, blurred - blurred.mean())])
        bands.append([each / size for each, size in zip(own, sizes[-1], strict=False)])
        slopes.append(gradient / (abs(gradient) + 0.3 * sizes[-1][2]))
    channels = []
    for index, (fine, coarse, length) in enumerate(bands):
        channels += [fine / (1 + abs(fine) / 3), coarse / (1 + abs(coarse) / 3), np.sqrt(length).clip(max=3)]
        channels.append((slopes[index] * slopes[(index + 1) % 3].conj()).real)
    channels = np.reshape(channels, (12, -1))
    covariance = np.cov(channels, bias=True)
    deviations = np.sqrt(np.diag(covariance) + 1e-4)
    correlations = (covariance / np.outer(deviations, deviations))[np.triu_indices(12, 1)]
    return np.log(sizes).ravel(), np.r_[channels.mean(axis=1), np.log(deviations), correlations]


def log_luma(planes):
    grey = planes[0] if len(planes) == 1 else np.tensordot([0.299, 0.587, 0.114], planes, 1)
    return np.log(grey + grey.mean())
