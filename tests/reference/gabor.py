"""The Gabor descriptors as defined: whole filters, every pixel, float64."""

from itertools import combinations, product

import numpy as np
from scipy.signal import fftconvolve


def mother_widths(ratio, orientations, highest):
    c = 2 * np.log(2)
    sigma_u = (ratio - 1) * highest / ((ratio + 1) * np.sqrt(c))
    sigma_v = np.tan(np.pi / (2 * orientations)) * (highest - c * sigma_u**2 / highest)
    sigma_v /= np.sqrt(c - c**2 * sigma_u**2 / highest**2)
    return 1 / (2 * np.pi * sigma_u), 1 / (2 * np.pi * sigma_v)


def filters(zoom, ratio=2, orientations=6, highest=0.4):
    """The mother filter, dilated by `zoom` and turned to each orientation."""
    sigma_x, sigma_y = mother_widths(ratio, orientations, highest)
    radius = int(np.ceil(3 * max(sigma_x, sigma_y) * zoom))
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1] / zoom
    for angle in np.arange(orientations) * np.pi / orientations:
        x, y = columns * np.cos(angle) + rows * np.sin(angle), rows * np.cos(angle) - columns * np.sin(angle)
        mother = np.exp(-(x**2 / sigma_x**2 + y**2 / sigma_y**2) / 2 + 2j * np.pi * highest * x)
        dilated = mother / (2 * np.pi * sigma_x * sigma_y * zoom)
        yield dilated - dilated.real.mean()


def convolve(plane, kernel):
    return fftconvolve(np.pad(plane.astype(float), len(kernel) // 2, "symmetric"), kernel, "valid")


def responses(plane, scales=4, orientations=6, frequencies=(0.05, 0.4)):
    low, high = frequencies
    ratio = (high / low) ** (1 / (scales - 1)) if scales > 1 else 2
    bank = [filters(ratio**scale, ratio, orientations, high) for scale in range(scales)]
    return np.array([[convolve(plane, kernel) for kernel in kernels] for kernels in bank])


def standardised_planes(image):
    return [(plane - plane.mean()) / plane.std() for plane in np.atleast_3d(image).transpose(2, 0, 1)]


def statistics(bands):
    """The mean and deviation of the magnitude over the last two axes, along a new last axis."""
    return np.stack([np.abs(bands).mean(axis=(-2, -1)), np.abs(bands).std(axis=(-2, -1))], axis=-1)


def gabor(image, **bank):
    return np.ravel([statistics(responses(plane, **bank)) for plane in standardised_planes(image)])


def root_mean_square(bands):
    return np.sqrt((np.abs(bands) ** 2).mean(axis=(-2, -1)))


def opponent_gabor(image, **bank):
    bands = np.array([responses(plane, **bank) for plane in standardised_planes(image)])
    unichrome = root_mean_square(bands)
    unit, scales = bands / unichrome[..., None, None], range(bands.shape[1])
    differences = [
        unit[j, m] - unit[k, n]
        for j, k in combinations(range(len(bands)), 2)
        for m, n in product(scales, scales)
        if abs(m - n) <= 1
    ]
    if len(bands) == 1:
        differences = unit[0, :-1] - unit[0, 1:]
    return np.concatenate([unichrome.ravel(), root_mean_square(np.array(differences)).ravel()])


def slide_gabor(image, scales=4, orientations=6):
    (plane,) = standardised_planes(image)
    return np.ravel(
        [
            sum(statistics(convolve(plane, kernel / zoom)) for kernel in filters(zoom, 2, orientations))
            for zoom in 2 ** (np.arange(2 * scales + 1) / 2)
        ]
    )


def sliding_distance(query, reference):
    query, reference = query.reshape(9, 2), reference.reshape(9, 2)
    return min(np.linalg.norm(query[[2, 4, 6]] - reference[[t, t + 2, t + 4]]) for t in range(5))
