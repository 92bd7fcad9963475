"""The wavelet descriptors as a careful user would write them on SciPy, PyWavelets and pyrtools."""

from itertools import combinations, product

import numpy as np
import pywt
from scipy import fft

from tests.reference import gabor as definition
from tests.reference.wavelets import log_polar_samples


class FourierBank:
    """Gabor filters applied by float32 FFTs, with their spectra computed beforehand for one image size.

    With `mirrored`, each scale pads the image to a fast length, which gives texcore's definition. Without it
    the image wraps round, which is less work and puts false edges on the borders.
    """

    def __init__(self, shape, zooms, mirrored):
        self.shape, self.scales = shape, []
        for zoom in zooms:
            filters = np.array(list(definition.filters(zoom)), np.complex64)
            radius = filters.shape[1] // 2
            margin = radius if mirrored else 0
            size = [fft.next_fast_len(side + 2 * radius) for side in shape] if mirrored else shape
            placed, offsets = np.zeros((len(filters), *size), np.complex64), np.arange(-radius, radius + 1)
            np.add.at(placed, (slice(None), offsets[:, None] % size[0], offsets % size[1]), filters)
            self.scales.append((margin, fft.fft2(placed, overwrite_x=True)))

    def responses(self, plane):
        plane = plane.astype(np.float32)
        plane, spectrum = (plane - plane.mean()) / (plane.std() or 1), None
        for margin, filters in self.scales:
            if margin or spectrum is None:
                spectrum = fft.fft2(np.pad(plane, margin, "symmetric"), filters.shape[1:])
            inside = np.s_[margin : margin + self.shape[0], margin : margin + self.shape[1]]
            for response in filters:
                yield fft.ifft2(spectrum * response, overwrite_x=True)[inside]

    def statistics(self, plane):
        return np.array([_mean_and_deviation(band) for band in self.responses(plane)])

    def opponents(self, image):
        planes = [self.responses(plane) for plane in image.transpose(2, 0, 1)]
        norms, cosines, finer = [], [], None
        for _ in self.scales:
            bands = [[np.ascontiguousarray(next(plane)) for _ in range(6)] for plane in planes]
            norms.append([[np.sqrt(np.vdot(band, band).real) for band in plane] for plane in bands])
            for (a, b), k in product(combinations(range(len(planes)), 2), range(6)):
                cosines.append(np.vdot(bands[a][k], bands[b][k]).real / norms[-1][a][k] / norms[-1][b][k])
                for c, d in [(a, b), (b, a)] if finer else []:
                    cosines.append(np.vdot(bands[c][k], finer[d][k]).real / norms[-1][c][k] / norms[-2][d][k])
            finer = bands
        return np.concatenate([np.ravel(norms), np.sqrt(np.abs(2 - 2 * np.array(cosines)))])


def _mean_and_deviation(band):
    magnitude = np.abs(band).ravel()
    mean = magnitude.mean()
    return mean, np.sqrt(max(magnitude @ magnitude / magnitude.size - mean**2, 0))


def dominant_scale(image):
    from pyrtools.pyramids import SteerablePyramidFreq

    bands = SteerablePyramidFreq(image, height=4, order=3).pyr_coeffs
    return np.array([_mean_and_deviation(bands[place]) for place in product(range(4), range(4))])


def log_polar(image, levels=3):
    """Every node of a depth goes through PyWavelets in one call."""
    tree = [log_polar_samples(image.astype(np.float32))[None]]
    for _ in range(levels):
        both = np.stack([tree[-1], np.roll(tree[-1], 1, axis=1)], axis=1)
        smooth, details = pywt.dwt2(both, "db4", "periodization")
        tree.append(np.stack([smooth, *details], axis=2).reshape(-1, *smooth.shape[2:]))
    costs = leaves = None
    for nodes in tree[::-1]:
        squares = nodes.reshape(len(nodes), -1) ** 2
        own_costs = -(squares * np.log(squares + 1e-30)).sum(axis=1)[:, None]
        own_leaves = np.abs(nodes).mean(axis=(1, 2))[:, None, None]
        if costs is not None:
            families = leaves.reshape(len(nodes), 2, -1)
            own_leaves = np.hstack(
                [np.pad(own_leaves, [(0, 0), (0, 0), (0, families.shape[2] - 1)]), families]
            )
            own_costs = np.hstack([own_costs, costs.reshape(len(nodes), 2, 4).sum(axis=2)])
        costs, leaves = own_costs.min(axis=1), own_leaves[np.arange(len(nodes)), own_costs.argmin(axis=1)]
    return np.sort(leaves[0])[::-1]
