"""The CAR features from their definitions, a pixel at a time, with no shared lags and no updates."""

import math

import numpy as np
from scipy import ndimage, stats

ETA = 14
CAUSAL = sorted(
    ((dy, dx) for dy in range(-3, 1) for dx in range(-3, 4) if (dy, dx) < (0, 0) and dy * dy + dx * dx <= 9),
    key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, offset),
)
TURNS = (lambda plane: plane, np.transpose, lambda plane: np.rot90(plane, -1))
DISC = np.hypot(*np.ogrid[-3:4, -3:4]) <= 3


def halve(plane, mask):
    def blur(values):
        return ndimage.correlate(values * 1.0, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="mirror")[::2, ::2]

    weight = blur(mask)
    return blur(np.where(mask, plane, 0)) / np.maximum(weight, 1e-9), weight > 0.5


def scan(plane, mask, turn):
    """A row of 14 neighbours and the pixel itself, for each pixel in the order of the scan."""
    plane, support = turn(plane), turn(ndimage.binary_erosion(mask, DISC))
    places = np.argwhere(support)[:, None] + [*CAUSAL, (0, 0)]
    return plane[places[..., 0], places[..., 1]]


def fit(v):
    gamma = np.linalg.solve(v[:ETA, :ETA], v[:ETA, ETA])
    return gamma, v[ETA, ETA] - v[:ETA, ETA] @ gamma


def log_predictions(rows, prior, freedom):
    """ln p of each pixel given those before it, refitting the model every time."""
    v, errors, scales = prior.copy(), [], []
    for seen, row in enumerate(rows):
        gamma, noise = fit(v)
        leverage = row[:ETA] @ np.linalg.solve(v[:ETA, :ETA], row[:ETA])
        errors.append(row[ETA] - gamma @ row[:ETA])
        scales.append(math.sqrt(noise * (1 + leverage) / (freedom + seen)))
        v += np.outer(row, row)
    return stats.t.logpdf(errors, freedom + np.arange(len(rows)), scale=scales)


def invariant(rows, variance):
    v = rows.T @ rows / len(rows) / variance + 1e-8 * np.eye(ETA + 1)
    gamma, noise = fit(v)
    y, vy, det = rows[:, ETA] / math.sqrt(variance), v[ETA, ETA], np.linalg.det(v[:ETA, :ETA])
    errors = y - rows[:, :ETA] @ gamma / math.sqrt(variance)
    return gamma, [
        math.log(1 + np.linalg.inv(v[:ETA, :ETA]).sum()),
        np.abs(errors).mean() / math.sqrt(noise),
        math.sqrt(y.var() / noise),
        *np.log([noise, det, det / noise**ETA, det / vy**ETA]),
        vy / noise,
        math.log(math.sqrt(vy) * stats.norm.pdf(errors, scale=math.sqrt(noise)).mean()),
        math.log(1 + math.log(vy / noise) / 2),
        *np.sqrt([noise, det ** (1 / ETA), det ** (1 / ETA) / noise, det ** (1 / ETA) / vy, vy / noise]),
    ]


def paper(rows, variance):
    v = rows.T @ rows + np.eye(ETA + 1)
    gamma, noise = fit(v)
    y, z, vy, det = rows[:, ETA], rows[:, :ETA], v[ETA, ETA], np.linalg.det(v[:ETA, :ETA])
    log_p, psi = log_predictions(rows, np.eye(ETA + 1), 1), 13 + len(rows)
    ratios = np.array([13 / psi * noise, 13 / psi * det, det / noise**ETA, det / vy**ETA])
    return gamma, [
        1 + z[-1] @ np.linalg.solve(v[:ETA, :ETA], z[-1]),
        math.sqrt(((y - z @ gamma) ** 2).sum() / noise),
        math.sqrt(((y - y.mean()) ** 2).sum() / noise),
        *np.log(ratios),
        vy / noise,
        math.log(np.exp(log_p).mean() * math.sqrt(vy)),
        math.log(log_p.sum() + (psi + 2) * math.log(vy)),
        *ratios ** [1 / 2, 1 / (2 * ETA), 1 / 2, 1 / 2],
        math.sqrt(vy / noise),
    ]


def car(image, pyramid_levels, decorrelate=False, variant="invariant", mask=None):
    image = np.atleast_3d(image).astype(float)
    mask = np.ones(image.shape[:2], bool) if mask is None else mask
    if decorrelate:
        image = image @ np.linalg.svd(image[mask] - image[mask].mean(axis=0), full_matrices=False)[2].T
    planes, features = list(np.moveaxis(image, 2, 0)), []
    formulas = {"invariant": invariant, "paper": paper}[variant]
    for _ in range(pyramid_levels):
        for turn in TURNS:
            fits = [formulas(scan(p - p[mask].mean(), mask, turn), p[mask].var()) for p in planes]
            gammas, scalars = zip(*fits, strict=True)
            features += [*gammas, sum(gammas), *scalars]
        planes, (mask, *_) = zip(*(halve(plane, mask) for plane in planes), strict=True)
    return np.concatenate(features)
