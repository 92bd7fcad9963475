"""The steerable pyramid, the dual-tree transform and the log-polar signature as defined, in float64."""

from math import factorial

import numpy as np
import pywt
from scipy.ndimage import convolve1d
from skimage.transform import warp_polar


def steerable_filter(v, u, scale, k, count):
    radius = np.hypot(v, u) + 1e-30

    def high(r):
        return np.cos(np.pi / 2 * np.clip(np.log2(r), -1, 0))

    norm = 2 ** (count - 1) * factorial(count - 1) / np.sqrt(count * factorial(2 * count - 2))
    angular = norm * (-1j * np.cos(np.arctan2(v, u) - np.pi * k / count)) ** (count - 1)
    return np.sqrt(1 - high(2**scale * radius) ** 2) * high(2 ** (scale + 1) * radius) * angular


def steerable_bands(plane, scales=4, orientations=4, borders="mirror"):
    """Each band as a Fourier series, summed directly at the places where it is sampled."""
    mirror = borders == "mirror"
    period = np.pad(plane, [(0, side * mirror) for side in plane.shape], "symmetric").astype(float)
    spectrum = np.fft.fft2(period) / period.size
    v, u = (2 * np.fft.fftfreq(side) for side in period.shape)

    def waves(side, frequencies, scale):
        count = int(np.ceil(side / 2**scale))
        places = (np.arange(count) + mirror / 2) * side / count - mirror / 2
        return np.exp(1j * np.pi * np.outer(places, frequencies))

    bands = []
    for scale in range(scales):
        down, along = waves(plane.shape[0], v, scale), waves(plane.shape[1], u, scale)
        filters = [steerable_filter(v[:, None], u, scale, k, orientations) for k in range(orientations)]
        bands.append(2**scale * (down @ (spectrum * filters) @ along.T).real)
    return bands


def _symmetric(half):
    return np.array(half + half[-2::-1])


LOW = _symmetric([-9, 0, 114, -240, -247, 1520, 2844]) / 5120
HIGH = _symmetric([-40.5, 0, 769.5, -1080, -4104, 13680, 31908, -29640, -171893, 320800]) / 573440
H0A = 1e-10 * np.ravel(
    [
        [32531428, -38832120, 346603468, -388728013, -1172038877, 2752953847, 7561456439],
        [5688104207, 118660920, -1067118047, 238253848, 170252239, -54394759, -45568956],
    ]
)
H0B = H0A[::-1]
H1A = H0B * (-1) ** np.arange(14)
H1B = H1A[::-1]


def _first_split(rows):
    rows = np.pad(rows, [(0, len(rows) % 2), (0, 0)], "edge")
    return convolve1d(rows, LOW, axis=0), convolve1d(rows, HIGH, axis=0)


def _later_split(rows):
    rows = np.pad(rows, [(len(rows) % 4 // 2,) * 2, (0, 0)], "edge")
    starts = np.arange(0, len(rows), 4)
    padded = np.pad(rows, [(16, 16), (0, 0)], "symmetric")

    def trees(*filters):
        lines = [sum(taps[k] * padded[16 + starts + at - 2 * k] for k in range(14)) for taps, at in filters]
        return np.stack(lines, axis=1).reshape(-1, rows.shape[1])

    return trees((H0B, 14), (H0A, 15)), trees((H1A, 15), (H1B, 14))


def _complex_pair(detail):
    a, b, c, d = detail[::2, ::2], detail[::2, 1::2], detail[1::2, ::2], detail[1::2, 1::2]
    return (a - d + 1j * (b + c)) / np.sqrt(2), (a + d + 1j * (b - c)) / np.sqrt(2)


def dual_tree(plane, levels):
    lowpass, bands = plane.astype(float), []
    for level in range(levels):
        split = _later_split if level else _first_split
        low, high = split(lowpass)
        lowpass, vertical, horizontal, diagonal = (part.T for part in (*split(low.T), *split(high.T)))
        rising, falling = zip(*map(_complex_pair, (horizontal, diagonal, vertical)), strict=True)
        bands.append(np.array(rising + falling[::-1]))
    return bands, lowpass


def log_polar_samples(plane):
    # warp_polar's radii stop one step short of its `radius`.
    radius = (min(plane.shape) / 2 - 1) ** (128 / 127)
    samples = warp_polar(plane, radius=radius, output_shape=(128, 128), scaling="log", preserve_range=True)
    return (samples - samples.mean()) / samples.std()


def best_basis(node, depth):
    """The least cost, and the leaves that give it."""
    squares = node[node != 0] ** 2
    choices = [(-(squares * np.log(squares)).sum(), [node])]
    for shift in range(2 if depth else 0):
        smooth, details = pywt.dwt2(np.roll(node, shift, axis=0), "db4", "periodization")
        costs, leaves = zip(*(best_basis(child, depth - 1) for child in (smooth, *details)), strict=True)
        choices.append((sum(costs), [leaf for family in leaves for leaf in family]))
    return min(choices, key=lambda choice: choice[0])


def log_polar(plane, levels=3):
    _, leaves = best_basis(log_polar_samples(plane), levels)
    energies = sorted((np.abs(leaf).mean() for leaf in leaves), reverse=True)
    return np.pad(energies, (0, 4**levels - len(energies)))
