"""Pictures for tests and benchmarks, cut from scikit-image's bundled photographs."""

from functools import cache

import numpy as np
import skimage.data

PHOTOGRAPHS = ("gravel", "grass", "brick")


@cache
def _photograph(name):
    return getattr(skimage.data, name)()


def texture(shape=(200, 200), name="gravel"):
    """A uint8 photograph, mirrored out to any shape. A third dimension gives correlated channels."""
    height, width, *channels = shape
    photograph = _photograph(name)
    padding = [(0, max(0, want - have)) for want, have in zip(shape, photograph.shape, strict=False)]
    grey = np.pad(photograph, padding, mode="symmetric")[:height, :width].copy()
    if not channels:
        return grey
    planes = []
    for channel in range(channels[0]):
        other = np.roll(texture((height, width), PHOTOGRAPHS[channel % 3]), 17 * channel + 5, axis=1)
        planes.append((3 * grey.astype(np.uint16) + other) // 4)
    return np.stack(planes, axis=2).astype(np.uint8)


def noise(shape=(200, 200), seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def disc(shape):
    """A mask of the largest centred ellipse."""
    rows, columns = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    return rows**2 + columns**2 <= 1
