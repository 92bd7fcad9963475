"""LBP by its definition, in float64."""

import math

import numpy as np


def codes(image, points, radius, sampling="circle"):
    """The raw codes of the interior, and how near each pixel's samples come to a tie without being one."""
    image = np.asarray(image, float)
    margin = math.ceil(radius)
    height, width = image.shape
    padded = np.pad(image, 1)

    def difference(row, column):
        top, left = 1 + margin + row, 1 + margin + column
        view = padded[top : top + height - 2 * margin, left : left + width - 2 * margin]
        return view - image[margin:-margin, margin:-margin]

    angles = 2 * np.pi * np.arange(points) / points
    offsets = np.round(radius * np.stack([-np.sin(angles), np.cos(angles)], axis=1), 14)
    if sampling == "square":
        offsets = radius * np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])
    result, closest = 0, np.inf
    for bit, (y, x) in enumerate(offsets):
        row, column = math.floor(y), math.floor(x)
        down, across = y - row, x - column
        sample = (1 - down) * ((1 - across) * difference(row, column) + across * difference(row, column + 1))
        sample += down * (
            (1 - across) * difference(row + 1, column) + across * difference(row + 1, column + 1)
        )
        tie = np.abs(sample) < 1e-10
        result = result + (((sample > 0) | tie).astype(np.int64) << bit)
        closest = np.minimum(closest, np.where(tie, np.inf, np.abs(sample)))
    return result, closest


def mapped(code, points, mapping):
    bits = [code >> bit & 1 for bit in range(points)]
    ones = sum(bits)
    uniform = sum(bits[bit] != bits[bit - 1] for bit in range(points)) <= 2
    if mapping == "ri":
        return min(sum(bits[bit - turn] << bit for bit in range(points)) for turn in range(points))
    if mapping == "riu2":
        return ones if uniform else points + 1
    if not uniform:
        return points * (points - 1) + 2
    if ones in (0, points):
        return points * (points - 1) + 1 if ones else 0
    start = next(bit for bit in range(points) if bits[bit] and not bits[bit - 1])
    return 1 + (ones - 1) * points + (points - start) % points
