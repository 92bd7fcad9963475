"""Defects painted on photographs. They share no code with those that trained the inspector's network."""

import numpy as np
from scipy.ndimage import gaussian_filter

FLAWS = ("crack", "spot", "stain", "weave", "patch")


def painted(image, flaw, row, column, angle=0.6):
    """A copy of an 8-bit image with a flaw centred on this pixel, and the flaw's mask."""
    rows, columns = np.indices(image.shape[:2]) - np.reshape([row, column], (2, 1, 1))
    along, across = (
        rows * np.sin(angle) + columns * np.cos(angle),
        rows * np.cos(angle) - columns * np.sin(angle),
    )
    radius, pixels = np.hypot(rows, columns), np.atleast_3d(image).astype(float)
    match flaw:
        case "crack":
            offset = across - 5 * np.sin(along / 19) - np.sin(along / 3.1)
            cover, other = np.exp(-((offset / 1.3) ** 2)) * (np.abs(along) < 45), 0.3 * pixels
        case "spot":
            cover, other = np.clip(5 - radius, 0, 1), 0.3 * pixels
        case "stain":
            cover, other = np.clip((24 - np.hypot(along / 1.3, across * 1.3)) / 6, 0, 1), 0.65 * pixels
        case "weave":
            cover, other = np.clip((30 - radius) / 4, 0, 1), gaussian_filter(pixels, (2.5, 2.5, 0))
        case "patch":
            cover, other = np.exp(-((radius / 55) ** 4)), 0.82 * pixels
    pixels += cover[..., None] * (other - pixels)
    return np.rint(pixels).astype(np.uint8).reshape(image.shape), cover > 0.35


def cloth(seed, shape=(160, 160)):
    """A new piece of one plain weave."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape) + rng.uniform(0, 7, (2, 1, 1))
    threads = np.sin(rows * 0.9 + 0.2 * np.sin(columns / 23 + seed)) * np.sin(columns * 1.1)
    fibres = gaussian_filter(rng.normal(0, 16, shape), 0.7)
    return np.rint(np.clip(130 + 28 * threads + fibres, 0, 255)).astype(np.uint8)
