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


def unit(image, mask=None):
    inside = image if mask is None else image[mask]
    return np.clip((image - inside.mean()) / (6 * inside.std()) + 0.5, 0, 1)


def box_sums(plane, side):
    """Sums over a grid of boxes from the top left; those at the far edges may be cut."""
    down = np.add.reduceat(plane.astype(float), range(0, plane.shape[0], side), axis=0)
    return np.add.reduceat(down, range(0, plane.shape[1], side), axis=1)


def lacunarity(members, side, region):
    mass, area = box_sums(members, side), box_sums(region, side)
    share, weights = mass[area > 0] / area[area > 0], area[area > 0]
    return np.average(share**2, weights=weights) / np.average(share, weights=weights) ** 2


def interpolated_count(occupied, shape, side):
    """Occupied boxes, between the counts with the cut row or column kept and merged into the one before."""
    options = [(1, occupied)]
    for size in shape:
        share = size % side / side if size > side else 0
        merged = [(weight * (1 - share), np.vstack([o[:-2], o[-2:].any(axis=0)])) for weight, o in options]
        options = [(weight * share, o) for weight, o in options] + merged if share else options
        options = [(weight, o.T) for weight, o in options]
    return sum(weight * o.sum() for weight, o in options)


def box_count(members, side, region):
    """The fewest boxes on a grid from any corner. Under a mask it is exact only where none is cut by both."""
    counts, area = [], np.minimum(side, members.shape).prod()
    for axes in [(), 0, 1, (0, 1)]:
        occupied = box_sums(np.flip(members, axes), side) > 0
        hidden = box_sums(~np.flip(region, axes), side)[occupied].sum() / area
        counts.append(interpolated_count(occupied, members.shape, side) - hidden)
    return min(counts)


def share_count(members, side, region):
    """The fewest boxes on a grid from any corner, where each counts as its share inside the region."""
    return (
        min(
            box_sums(np.flip(region, axes), side)[box_sums(np.flip(members, axes), side) > 0].sum()
            for axes in [(), 0, 1, (0, 1)]
        )
        / np.minimum(side, members.shape).prod()
    )


def binary_dimension(members, sides, lacunarity_box=8, mask=None):
    """For sets that are not made of curves."""
    region = np.ones(members.shape, bool) if mask is None else mask
    members, region = (plane[ndimage.find_objects(1 * region)[0]] for plane in (members & region, region))
    gaps = lacunarity(members, lacunarity_box, region)
    members, region = (plane[ndimage.find_objects(1 * members)[0]] for plane in (members, region))
    thin, by_shares = (
        slope(-np.log(sides), np.log([count(members, side, region) for side in sides]))
        for count in (box_count, share_count)
    )
    leeway = np.clip(thin - 1.3, 0, 0.2)
    return np.clip(by_shares, thin - leeway, thin + leeway), gaps


def variogram_dimension(image, lags, mask=True):
    surface = np.where(mask, image.astype(float), np.nan)
    squares = [sum(np.nanmean((z[lag:] - z[:-lag]) ** 2) for z in (surface, surface.T)) for lag in lags]
    return 3 - np.average(np.diff(np.log2(squares)), weights=1 / np.square(lags[:-1])) / 2


def brownian_surface(size, hurst, seed):
    """An exact fractional Brownian surface for `hurst` up to 0.75, by Stein's circulant embedding (2002)."""
    power, period, random = 2 * hurst, 3 * size, np.random.default_rng(seed)
    steps = np.minimum(np.arange(period), period - np.arange(period)) * 2 / period
    distance = np.hypot(steps[:, None], steps)
    covariance = np.where(distance < 1, 1 - hurst - distance**power + hurst * distance**2, 0)
    amplitudes = np.sqrt(np.fft.rfft2(covariance).real.clip(0))
    field = np.fft.irfft2(amplitudes * np.fft.rfft2(random.normal(size=(period, period))))[:size, :size]
    tilt = np.sqrt(power) * random.normal(size=2)
    return field + tilt[0] * steps[:size, None] + tilt[1] * steps[:size]


def differential_dimension(image, sides, lacunarity_box=8, mask=True):
    surface = np.where(mask, image, np.nan)

    def ranges(side):
        cells = np.lib.stride_tricks.sliding_window_view(surface, (side + 1, side + 1))[::side, ::side]
        spreads = np.ptp(cells, axis=(2, 3))
        return spreads[np.isfinite(spreads)]

    dimension = 3 - slope(np.log(sides), np.log([ranges(side).mean() for side in sides]))
    return dimension, (ranges(lacunarity_box) ** 2).mean() / ranges(lacunarity_box).mean() ** 2


def class_counts(labels, n_classes, mask=None):
    """The (4, n_classes) occupied boxes of side 1, 2, 4 and 8, in the blocks 9 pixels inside the region."""
    inside = np.ones(labels.shape, bool) if mask is None else mask
    deep = ndimage.minimum_filter(inside, 19, mode="constant")
    grid = tuple(slice(9 + (size - 18) % 8 // 2, None) for size in labels.shape)
    labels, deep = labels[grid], deep[grid]
    whole = np.kron(box_sums(deep, 8) == 64, np.ones((8, 8), bool))[: len(deep), : deep.shape[1]]
    return np.array(
        [
            [np.count_nonzero(box_sums(whole & (labels == label), side)) for label in range(n_classes)]
            for side in (1, 2, 4, 8)
        ]
    )


def class_dimensions(counts):
    return slope(-np.log([1, 2, 4, 8]), np.log(np.maximum(counts, 1)))


def measures(image, mask=None):
    inside = np.ones(image.shape) if mask is None else mask.astype(float)
    weight = ndimage.gaussian_filter(inside, 1)
    blurred = ndimage.gaussian_filter(unit(image, mask) * inside, 1) / np.maximum(weight, 1e-30)
    slopes = [
        (np.roll(blurred, step, (0, 1)) - np.roll(blurred, np.negative(step), (0, 1))) / (2 * np.hypot(*step))
        for step in [(0, 1), (1, 0), (1, 1), (1, -1)]
    ]
    return blurred, np.linalg.norm(slopes, axis=0), np.abs(ndimage.laplace(blurred))


def density_levels(densities):
    return np.clip(np.floor((densities - 1) * 8.5), 0, 25)


def multifractal(image, mask=None):
    levels = [density_levels(density(measure + 1e-3, by_area=True)) for measure in measures(image, mask)]
    return np.concatenate([class_dimensions(class_counts(plane, 26, mask)) for plane in levels])


TEMPLATES = [1, 3, 5, 7, 9, 11, 15, 17, 19, 21, 23, 27, 31, 37, 39, 43, 45, 47, 51, 55, 63, 85, 87, 91, 95]
TEMPLATES += [111, 119, 127, 255]


def template_table():
    table = np.zeros(256, np.uint8)
    for index, code in enumerate(TEMPLATES):
        ring = code >> np.arange(8) & 1
        for turn in range(8):
            for way in (ring, ring[::-1]):
                table[np.roll(way, turn) @ 2 ** np.arange(8)] = index
    return table


def template_counts(image, mask=None):
    """The occupied boxes by window, box size and template."""
    down, across = np.gradient(image.astype(float))
    direction = np.round(np.arctan2(-down, across) / (np.pi / 4)) % 8
    votes = np.hypot(down, across) * (direction == np.arange(8)[:, None, None])
    counts = []
    for side in range(3, 18, 2):
        histograms = ndimage.uniform_filter(votes, (1, side, side))
        present = histograms >= histograms.sum(axis=0) / 8 - 1e-10
        labels = template_table()[np.tensordot(2 ** np.arange(8), present, 1)]
        counts.append(class_counts(labels, 29, mask))
    return np.array(counts)


def orientation_fractal(image, mask=None):
    dimensions = np.array([class_dimensions(counts) for counts in template_counts(image, mask)])
    frame = np.array([[1, 2, 1], [np.sqrt(2), 0, -np.sqrt(2)], [-1, 2, -1]]) / 4
    return np.concatenate([ndimage.convolve1d(dimensions, taps, axis=0) for taps in frame], axis=None)
