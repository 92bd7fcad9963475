"""`scale_ladder`'s rung statistics, network and distance, in plain float64 NumPy."""

import numpy as np
from scipy import ndimage


def fixed_point(values):
    return np.round(1024 * values.clip(-2.75, 2.75)) / 1024


def shrunk(plane, shape, step, source_blur):
    for axis, size in enumerate(shape):
        n = plane.shape[axis]
        centres = (np.arange(size) - (size - 1) / 2) * step + (n - 1) / 2
        offsets = np.arange(-n, 2 * n) - centres[:, None]
        taps = (
            np.exp(-0.5 * offsets**2 / ((0.75 * step) ** 2 - source_blur**2))
            * (offsets > -4)
            * (offsets <= 4)
        )
        lines = np.moveaxis(plane, axis, 0)
        lines = (taps / taps.sum(axis=1, keepdims=True)) @ np.vstack([lines[::-1], lines, lines[::-1]])
        plane = np.moveaxis(lines, 0, axis)
    return plane


def rung(plane, index):
    shape = [round(side / 2 ** (index / 4)) + 4 for side in plane.shape]
    if index < 4:
        return shrunk(plane, shape, 2 ** (index / 4), 0.5)
    return shrunk(rung(plane, index - 4), shape, 2, 0.75)


def at(plane, down, across):
    return np.roll(plane, (-down, -across), (0, 1))[4:-4, 4:-4]


def jet(plane, gap):
    """Gradient and saddle as complex numbers, the Laplacian, and their energy."""

    def filtered(taps):
        return sum(tap * at(plane, gap * (y - 1), gap * (x - 1)) for (y, x), tap in np.ndenumerate(taps))

    slope = np.outer([1, 4, 1], [-1, 0, 1]) / 12
    gradient = filtered(slope + 1j * slope.T)
    saddle = filtered(np.array([[0.35j, -0.6, -0.35j], [0.6, 0, 0.6], [-0.35j, -0.6, 0.35j]]))
    laplace = filtered(np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]]) / 10)
    return gradient, saddle, laplace, abs(gradient) ** 2 + abs(saddle) ** 2 + laplace**2


def agreement(a, b):
    return (a * b.conj()).real


def moments(channels, weights):
    root = np.sqrt(weights[weights > 0])
    values = fixed_point(np.array([channel[weights > 0] for channel in channels]) * root)
    root = fixed_point(root)
    values /= root
    covariance = np.cov(values, aweights=root**2, bias=True)
    deviations = np.sqrt(np.diag(covariance) + 1e-4)
    correlations = (covariance / np.outer(deviations, deviations))[np.triu_indices(len(values), 1)]
    return np.r_[np.average(values, axis=1, weights=root**2), np.log(deviations), correlations]


def shape_channels(levels, jets, energies):
    own, units = [], []
    for (gradient, saddle, laplace, energy), mean in zip(jets, energies, strict=False):
        g, s, lap = (part / np.sqrt(energy + 0.1 * mean) for part in (gradient, saddle, laplace))
        doubled = g**2 / (abs(g) + 0.1)
        own += [lap, (energy / mean) ** 0.25 - 1, abs(g), abs(lap), abs(s), agreement(s, doubled)]
        units.append((g, s, doubled))
    (g0, s0, d0), (g1, s1, d1), (g2, _, _) = units
    across = [agreement(*pair) for pair in [(g0, g1), (s0, s1), (d0, d1), (s0, d1), (d0, s1), (g1, g2)]]
    wide = at(levels[0] - levels[3], 0, 0)
    circle = [(0, 3), (2, 2), (3, 0), (2, -2), (0, -3), (-2, -2), (-3, 0), (-2, 2)]
    steps = np.array([at(levels[0], *point) - at(levels[0], 0, 0) for point in circle])
    signs = (2 * steps / np.sqrt(energies[3])).clip(-1, 1)
    ring = [signs.mean(0), *((signs * np.roll(signs, k, 0)).mean(0) for k in (1, 4)), signs.mean(0) ** 2]
    return [*own[:14], *across, wide / np.sqrt(wide**2 + energies[3]), *ring]


def envelope_statistics(level, fine_jet, mean_energy, keep, inside):
    gradient, saddle, laplace, energy = fine_jet
    amplitude = np.sqrt(energy + 0.01 * mean_energy)
    quadratic = np.array([gradient**2 + 2 * laplace * saddle, saddle**2, laplace * abs(laplace)]) / amplitude
    fields = np.array([amplitude, *quadratic, at(level, 0, 0)]) / np.sqrt(mean_energy)
    fields = np.array([keep, *(fields * keep)])
    for side in (2, 4, 8):
        fields = np.pad(fields, [(0, 0), (0, fields.shape[1] % 2), (0, fields.shape[2] % 2)])
        fields = fields.reshape(6, fields.shape[1] // 2, 2, -1, 2).mean(axis=(2, 4))
        near = ndimage.correlate(fields, np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])[None], mode="constant")
        weight = fields[0].real
        with np.errstate(all="ignore"):
            local = (near[1] / near[0]).real
            around = near / near[1]
            change = fields / (weight * local) - around
            weight_step, amplitude_step = (
                (p[1:-1, 2:] - p[1:-1, :-2]) + 1j * (p[2:, 1:-1] - p[:-2, 1:-1])
                for p in np.pad(fields[:2].real, [(0, 0), (1, 1), (1, 1)])
            )
            rise = amplitude_step / local - weight_step
            channels = [np.sqrt(local) - 1, abs(around[2]), abs(around[3]), change[1].real, *abs(change[1:4])]
            channels += [change[4].real, around[4].real, change[5].real / (1 + abs(change[5]))]
            channels.append(agreement(rise**2, around[2]) / (abs(rise) ** 2 + 0.02))
        yield moments(channels, weight * inside(side))


def ring_statistics(ripple, keep, inside):
    def correlation(down, across):
        padded = np.pad([ripple * keep, keep], [(0, 0), (8, 8), (8, 8)])
        partners = np.roll(padded, (-down, -across), (1, 2))
        products, pairs = (padded * partners * np.pad(inside, 8)).sum(axis=(1, 2))
        return products / max(pairs, 1)

    rings = []
    for radius in range(1, 9):
        lags = [
            (y, x)
            for y in range(9)
            for x in range(-8, 9)
            if (y, x) > (0, 0) and round(np.hypot(y, x)) == radius
        ]
        values = np.array([correlation(*lag) for lag in lags]) / (correlation(0, 0) + 1e-4)
        angles = np.arctan2(*np.transpose(lags))
        folds = [abs(np.mean((values - values.mean()) * np.exp(1j * k * angles))) ** 2 for k in (2, 4, 6)]
        rings.append(
            [values.mean(), values.max(), values.min(), *(np.array([values.var(), *folds]) + 1e-6) ** 0.25]
        )
    return np.ravel(rings, "F")


def in_box(length, index, start, end, side):
    """Along one axis, which of a rung's blocks of `side` pixels belong to start..end of the image."""
    n = round(length / 2 ** (index / 4)) - 4
    centres = (np.arange(n) - (n - 1) / 2) * 2 ** (index / 4) + length / 2
    return ((centres >= start) & (centres < end))[np.minimum(np.arange(0, n, side) + side // 2, n - 1)]


def statistics(plane, index, mask=None, box=None):
    """The groups of statistics on one rung of a standardised plane, and its pixel count.

    `box` is ((top, bottom), (left, right)) in the image. Its contrast is measured against the whole rung.
    """

    def inside(side):
        spans = box or [(0, length) for length in plane.shape]
        return np.outer(*(in_box(n, index, *span, side) for n, span in zip(plane.shape, spans, strict=True)))

    if mask is not None:
        total, weight = (ndimage.gaussian_filter(p, 4) for p in (plane * mask, mask * 1.0))
        plane = np.where(mask, plane, total / np.maximum(weight, 1e-300))
    levels = [rung(plane, index)]
    keep = 1.0 * (at(rung(np.ones(plane.shape) if mask is None else mask * 1.0, index), 0, 0) > 0.97)
    for gap in (1, 2, 4):
        taps = np.kron([1, 6, 15, 20, 15, 6, 1], np.eye(gap)[0])[: 6 * gap + 1] / 64
        levels.append(ndimage.correlate1d(ndimage.correlate1d(levels[-1], taps, 0), taps, 1))
    jets = [jet(level, 2**k) for k, level in enumerate(levels[:3])]
    wide, narrow = (at(levels[0] - levels[k], 0, 0) for k in (3, 1))
    squares = [*(each[3] for each in jets), wide**2, narrow**2]
    energies = np.array([np.average(square, weights=keep) for square in squares]) + 1e-8
    own = np.array([np.average(square, weights=keep * inside(1)) for square in squares]) + 1e-8
    lagged = [fixed_point(narrow / np.sqrt(narrow**2 + energies[4])), keep, inside(1)]
    groups = [
        np.log(own[1:] / own[0]),
        moments(shape_channels(levels, jets, energies), keep * inside(1)),
        np.concatenate(list(envelope_statistics(levels[0], jets[0], energies[0], keep, inside))),
        # A pair belongs to its upper pixel, or on every other octave to its left one.
        ring_statistics(*(lagged if index // 4 % 2 else np.swapaxes(lagged, 1, 2))),
    ]
    return groups, (keep * inside(1)).sum()


def encoded(statistics, n_pixels, network):
    """Each rung's weight and unit code."""
    summary = ((statistics - network["mean"]) / network["deviation"]).clip(-6, 6) @ network["summary"]
    hidden = np.maximum(summary @ network["hidden"] + network["hidden_bias"], 0)
    out = np.hstack([summary, hidden]) @ network["out"] + network["out_bias"]
    weights = np.exp(1.5 * np.tanh(out[:, 0])) * np.sqrt(n_pixels / (n_pixels + 15000))
    return np.c_[weights, out[:, 1:] / np.linalg.norm(out[:, 1:], axis=1, keepdims=True)]


def distance(query, reference, whitening=None):
    def rungs(row):
        table = row[5:].reshape(-1, 49)
        table = table[table[:, 0] > 0]
        codes = table[:, 1:] if whitening is None else table[:, 1:] @ whitening
        return table[:, 0], codes / np.linalg.norm(codes, axis=1, keepdims=True)

    (a, u), (b, v) = rungs(query), rungs(reference)
    found = []
    for shift in range(-8, 9):
        weights, cosines = np.diagonal(np.outer(a, b), -shift), np.diagonal(u @ v.T, -shift)
        if len(weights) >= min(3, len(a), len(b)):
            found.append((1 - np.average(cosines, weights=weights)) * (1 + 0.1 * max(abs(shift) - 4, 0)))
    factor = 1
    if query[0] and reference[0]:
        for part, gap, strength in [(np.s_[1:3], 0.2, 0.2), (np.s_[3:5], 0.08, min(query[0], reference[0]))]:
            likeness = 1 / (1 + np.sum((query[part] - reference[part]) ** 2) / gap**2)
            factor *= (1 - strength * likeness) / (1 - strength / 2)
    return min(found) * factor
