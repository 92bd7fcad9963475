"""The inspector's kernels, in NumPy and SciPy."""

import numpy as np
from scipy import ndimage, signal


def halve(plane):
    taps = np.array([1, 5, 10, 10, 5, 1]) / 32
    padded = np.pad(plane.astype(float), (2, 3), "symmetric")
    return signal.correlate2d(padded, np.outer(taps, taps), "valid")[::2, ::2]


def enlarge(plane, factor, shape):
    centres = (np.indices(shape) + 0.5) / factor - 0.5
    return ndimage.map_coordinates(plane.astype(float), centres, order=1, mode="nearest")


def energies(planes, taps, n_signs):
    """`taps` are (plane, row, column, weight), on planes that are mirrored without end."""
    _, height, width = planes.shape
    padded = np.pad(planes.astype(float), ((0, 0), (16, 16), (16, 16)), "symmetric")
    response = sum(weight * np.roll(padded[plane], (-y, -x), (0, 1)) for plane, y, x, weight in taps)
    tent = np.array([1, 3, 5, 7, 7, 5, 3, 1]) / 32
    sides = [response] if n_signs == 1 else [np.maximum(response, 0), np.minimum(response, 0)]
    pooled = [signal.correlate2d(side**2, np.outer(tent, tent), "valid") for side in sides]
    rows, columns = (14 + np.arange(0, size, 4).clip(0, max(size - 4, 0)) for size in (height, width))
    return np.array(pooled)[:, rows[:, None], columns]


def compare(cells, bounds, labels, prototypes, whitening, rules, averaged, length):
    cells = cells.astype(float)
    means, gains = prototypes[:, :, labels.reshape(cells.shape[1:])]
    along, across = (
        np.lib.stride_tricks.sliding_window_view(
            np.pad(
                cells, [(length // 2,) * 2 if index == axis else (0, 0) for index in range(3)], "symmetric"
            ),
            length,
            axis,
        ).mean(axis=-1)
        for axis in (2, 1)
    )
    excess = np.median([cells - along, cells - across, 0 * cells], axis=0)
    out = []
    for view, values in enumerate([cells, cells, cells, (cells - means) * gains, excess]):
        for group, is_mean in enumerate(averaged):
            terms = [
                rules[feature, group, side]
                * bounds[feature, view, 2]
                * ((1 - 2 * side) * values[feature] - bounds[feature, view, side])
                for feature, side in zip(*np.nonzero(rules[:, group]), strict=True)
            ]
            out.append(np.sum(terms, axis=0) if is_mean else np.max(terms, axis=0))
    used = rules.any(axis=(1, 2))
    out += [np.abs(along - across)[used].max(axis=0) / 2, np.abs(along + across)[used].max(axis=0) / 4]
    lengths = np.square(np.tensordot(np.tril(whitening), cells - means, 1)).sum(axis=0)
    return np.array([*(out / np.sqrt(1 + np.abs(out) / 4)), lengths])


def network(weights, evidence):
    def layer(planes, name):
        kernels, biases = weights[f"{name}.weight"].astype(float), weights[f"{name}.bias"].astype(float)
        side = kernels.shape[-1]
        padded = np.pad(planes, [(0, 0), (side // 2,) * 2, (side // 2,) * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
        sums = np.einsum("oiab,iyxab->oyx", kernels, windows) + biases[:, None, None]
        return sums if name == "out" else np.maximum(sums, 0)

    encoded = []
    for level, planes in enumerate(evidence):
        planes = layer(planes.astype(float), f"read.{level}")
        if level:
            blocks = [
                [
                    encoded[-1][:, 2 * y : 2 * y + 2, 2 * x : 2 * x + 2].mean(axis=(1, 2))
                    for x in range(planes.shape[2])
                ]
                for y in range(planes.shape[1])
            ]
            planes = np.concatenate([planes, np.moveaxis(blocks, 2, 0)])
        planes = layer(planes, f"join.{level}")
        encoded.append(planes + layer(planes, f"down.{level}"))
    for level in (3, 2, 1):
        coarse = encoded[level] + layer(encoded[level], f"up.{level}")
        encoded[level - 1] += [enlarge(plane, 2, encoded[level - 1].shape[1:]) for plane in coarse]
    return layer(layer(encoded[0], "up.0"), "out")
