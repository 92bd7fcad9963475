"""The CAR features in NumPy: shifted views, BLAS for the sums, and rank-one updates for the recursion."""

import math

import cv2
import numpy as np

from tests.reference.car import CAUSAL, ETA, TURNS

# Rows of neighbours are built for this many pixels at a time, which keeps them in cache.
BAND_PIXELS = 2**15


def bands(plane):
    """(15, n) arrays of neighbours and pixels, in the order of a scan by rows."""
    height, width = plane.shape
    step = max(1, BAND_PIXELS // width)
    for top in range(3, height - 3, step):
        end = min(top + step, height - 3)
        views = [plane[top + dy : end + dy, 3 + dx : width - 3 + dx] for dy, dx in [*CAUSAL, (0, 0)]]
        yield np.array(views).reshape(ETA + 1, -1)


def model(plane):
    count = (plane.shape[0] - 6) * (plane.shape[1] - 6)
    v = sum(band @ band.T for band in bands(plane)) / count + 1e-8 * np.eye(ETA + 1)
    inverse, log_det = np.linalg.inv(v[:ETA, :ETA]), np.linalg.slogdet(v[:ETA, :ETA])[1]
    gamma, vy = inverse @ v[:ETA, ETA], v[ETA, ETA]
    noise = vy - v[:ETA, ETA] @ gamma
    taps, size, bell = np.append(-gamma, 1) / math.sqrt(noise), 0, 0
    for band in bands(plane):
        z = taps @ band
        size, bell = size + np.abs(z).sum(), bell + np.exp(-0.5 * z * z).sum()
    logs = np.array([math.log(noise), log_det, log_det - ETA * math.log(noise), log_det - ETA * math.log(vy)])
    ratio = vy / noise
    alphas = math.log1p(inverse.sum()), size / count, math.sqrt(plane[3:-3, 3:-3].var() / noise)
    beta6, beta7 = math.log(bell / count * math.sqrt(ratio / 2 / math.pi)), math.log1p(math.log(ratio) / 2)
    roots = np.exp(logs / [2, 2 * ETA, 2 * ETA, 2 * ETA])
    return gamma, [*alphas, *logs, ratio, beta6, beta7, *roots, math.sqrt(ratio)]


def car(image, levels=4):
    planes, features = list(np.moveaxis(np.atleast_3d(image), 2, 0).astype(float, order="C")), []
    taps = np.array([0.25, 0.5, 0.25])
    for level in range(levels):
        if level:
            planes = [cv2.sepFilter2D(plane, -1, taps, taps)[::2, ::2].copy() for plane in planes]
        standardised = [(plane - plane.mean()) / (plane.std() or 1) for plane in planes]
        for turn in TURNS:
            gammas, scalars = zip(*(model(np.ascontiguousarray(turn(p))) for p in standardised), strict=True)
            features += [*gammas, sum(gammas), *scalars]
    return np.concatenate(features)


def surprises(plane, prior, freedom):
    """-ln p of each pixel in a scan by rows, by Sherman-Morrison updates of the inverse of Vz."""
    inverse = np.linalg.inv(prior[:ETA, :ETA])
    gamma = inverse @ prior[:ETA, ETA]
    noise, out = float(prior[ETA, ETA] - prior[:ETA, ETA] @ gamma), []
    for band in bands(plane):
        for z, y in zip(band[:ETA].T.copy(), band[ETA].tolist(), strict=True):
            direction = inverse.dot(z)
            variance, error = 1 + float(z.dot(direction)), y - float(gamma.dot(z))
            out.append(
                math.lgamma(freedom / 2)
                - math.lgamma((freedom + 1) / 2)
                + math.log(math.pi * noise * variance) / 2
                + (freedom + 1) / 2 * math.log1p(error * error / (noise * variance))
            )
            gain = direction / variance
            inverse -= gain[:, None] * direction
            gamma += gain * error
            noise += error * error / variance
            freedom += 1
    return np.reshape(out, (len(plane) - 6, -1))


def car_surprise(image):
    """The map of a grey image, without its border."""
    plane, maps = (image - image.mean()) / image.std(), []
    for turn, back in zip(TURNS, (*TURNS[:2], np.rot90), strict=True):
        turned = np.ascontiguousarray(turn(plane))
        v = sum(band @ band.T for band in bands(turned)) / turned[3:-3, 3:-3].size + 1e-8 * np.eye(ETA + 1)
        maps.append(back(surprises(turned, 256 * v, 256)))
    return np.mean(maps, axis=0)
