"""The segmenter's kernels, in plain float64 NumPy."""

import numpy as np
from scipy import ndimage


def spectra(plane, step, rings, floor):
    taper = np.sin(np.pi * (np.arange(16) + 0.5) / 16) ** 1.5
    taper = np.outer(taper, taper)
    padded = np.pad(plane.astype(float), (16 - step) // 2, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (16, 16))[::step, ::step]
    means = np.average(windows, (2, 3), np.broadcast_to(taper, windows.shape), keepdims=True)
    power = abs(np.fft.fft2((windows - means) * taper)) ** 2 / np.sum(taper**2)
    # A frequency of a half is as much positive as negative.
    cycles = np.arange(-8, 9)
    power, once = power[:, :, cycles[:, None], cycles], np.where(abs(cycles) == 8, 0.5, 1)
    radius, angle = np.hypot(cycles[:, None], cycles), np.arctan2(cycles[:, None], cycles) % np.pi
    bands = []
    for index, (_, count) in enumerate(rings):
        ring = np.interp(radius, [peak for peak, _ in rings], np.arange(len(rings)) == index) * (radius > 0)
        for direction in range(count):
            sector = np.interp(
                angle, np.arange(count) * np.pi / count, np.arange(count) == direction, period=np.pi
            )
            weights = ring * sector * np.outer(once, once)
            bands.append(np.log(np.tensordot(power, weights / weights.sum()) + floor))
    return np.array(bands)


def patch_scores(planes, whiteners, shifts, constants):
    padded = np.pad(planes.astype(float), [(0, 0), (1, 1), (1, 1)], "reflect")
    first, *others = np.lib.stride_tricks.sliding_window_view(padded, (4, 4), (1, 2))[:, ::2, ::2]
    parts = [first, *(other[..., 1:3, 1:3] for other in others)]
    patches = np.dstack([part.reshape(*part.shape[:2], -1) for part in parts])
    lengths = np.square(np.einsum("kij,yxj->kyxi", whiteners, patches) + shifts[:, None, None]).sum(axis=3)
    scores = constants[:, None, None] - (4 + patches.shape[2]) / 2 * np.log1p(lengths / 4)
    return np.maximum(scores - scores.max(axis=0), -4)


def unet(weights, image):
    """The logits of one `(channels, H, W)` image."""
    layers = list(zip(weights[:-2:2], weights[1:-2:2], strict=True))

    def convolved(planes):
        kernel, biases = layers.pop(0)
        sums = [
            sum(
                ndimage.correlate(p, taps.reshape(3, 3), mode="constant")
                for p, taps in zip(planes, own, strict=True)
            )
            for own in kernel.transpose(2, 0, 1)
        ]
        return np.maximum(np.array(sums) + biases[:, None, None], 0)

    def below(planes, n_levels):
        small = planes.reshape(len(planes), -1, 2, planes.shape[2] // 2, 2).mean(axis=(2, 4))
        small = convolved(convolved(small))
        small = below(small, n_levels - 1) if n_levels > 1 else small
        return convolved(planes + small.repeat(2, axis=1).repeat(2, axis=2))

    n_levels = len(layers) // 3
    return (
        np.tensordot(weights[-2].T, below(convolved(image.astype(float)), n_levels), 1)
        + weights[-1][:, None, None]
    )
