"""The fractal descriptors, written out in float64."""

import numpy as np
from scipy import ndimage


def disc(radius):
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (rows**2 + columns**2 <= radius**2).astype(float)


def slope(abscissae, ordinates):
    """The least-squares slope along the first axis."""
    ordinates = np.asarray(ordinates)
    return np.polyfit(abscissae, ordinates.reshape(len(ordinates), -1), 1)[0].reshape(ordinates.shape[1:])


def density(measure, mask=None, radius=8, by_area=False):
    inside = np.ones(measure.shape) if mask is None else mask.astype(float)
    measure, inside = (np.pad(plane, 8, mode="symmetric") for plane in (np.abs(measure) * inside, inside))
    discs = [disc(r) for r in range(1, radius + 1)]
    masses = [
        d.sum() * (ndimage.correlate(measure, d) + 1e-12) / (ndimage.correlate(inside, d) + 1e-12)
        for d in discs
    ]
    radii = [np.sqrt(d.sum() / np.pi) for d in discs] if by_area else range(1, radius + 1)
    return slope(np.log(radii), np.log(masses))[8:-8, 8:-8]
