"""MR8, SIFT, Harris corners and affine adaptation from their definitions, in float64."""

import numpy as np
from scipy import ndimage, signal


def standardise(image):
    return (image - image.mean()) / image.std()


def mr8_bank():
    """The 38 filters, each from a one-dimensional profile across and along its axis."""
    points = np.indices((49, 49)) - 24.0
    bank = []
    for order in (1, 2):
        for sigma in (1, 2, 4):
            for turn in np.radians([0, 30, 60, 90, 120, 150]):
                along = np.tensordot([np.sin(turn), np.cos(turn)], points, 1)
                across = np.tensordot([np.cos(turn), -np.sin(turn)], points, 1)
                derivative = -across if order == 1 else across**2 - sigma**2
                bank.append(derivative * np.exp(-(across**2 + along**2 / 9) / (2 * sigma**2)))
    squares = (points**2).sum(axis=0)
    bank = [taps - taps.mean() for taps in (*bank, (squares - 200) * np.exp(-squares / 200))]
    bank.insert(36, np.exp(-squares / 200))
    return np.array([taps / np.abs(taps).sum() for taps in bank])


def mr8(plane):
    padded = np.pad(plane, 24, mode="symmetric")
    responses = np.array([signal.fftconvolve(padded, taps, mode="valid") for taps in mr8_bank()])
    return np.concatenate([np.abs(responses[:36]).reshape(6, 6, *plane.shape).max(axis=1), responses[36:]])


def sift(window):
    """The descriptor of a square window of 5b + 1 pixels."""
    cell = (len(window) - 1) // 5
    down, across = (gradient[1:-1, 1:-1] for gradient in np.gradient(window))
    gaps = (np.arctan2(down, across)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    votes = np.hypot(down, across)[..., None] * np.maximum(1 - np.abs(gaps), 0)
    places = (np.arange(len(down)) - (len(down) - 1) / 2) / cell
    shares = np.maximum(1 - np.abs(places - np.array([[-1.5], [-0.5], [0.5], [1.5]])), 0)
    shares *= np.exp(-0.5 * (places / 2) ** 2)
    vector = np.einsum("iy,jx,yxo->ijo", shares, shares, votes).ravel()
    vector = np.minimum(vector / np.linalg.norm(vector), 0.2)
    return vector / np.linalg.norm(vector)


def second_moments(plane, derivative, integration):
    """The down-down, down-across and across-across planes of μ."""
    down, across = (ndimage.gaussian_filter(plane, derivative, order) for order in ((1, 0), (0, 1)))
    return [ndimage.gaussian_filter(part, integration) for part in (down**2, down * across, across**2)]


def cornerness(level, integration):
    """Of a blurred level, from differences across two pixels with mirrored borders."""
    down, across = (ndimage.correlate1d(level, [-1, 0, 1], axis) for axis in (0, 1))
    a, b, c = (ndimage.gaussian_filter(part, integration) for part in (down**2, down * across, across**2))
    return a * c - b * b - 0.05 * (a + c) ** 2


def normalised_patch(plane, centre, frame, pixels_per_scale, radius):
    """The plane in a region's frame, by cubic splines and with no blur added."""
    offsets = (np.indices((2 * radius + 1,) * 2) - radius) / (3 * pixels_per_scale)
    places = np.tensordot(frame, offsets, 1) + centre[:, None, None]
    return ndimage.map_coordinates(plane, places, order=3, mode="nearest")
