"""Where LBP samples lie, how they are weighted, and which bins each mapping has."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.kernels import lbp as kernel

MAPPINGS = ("none", "u2", "ri", "riu2")
MAX_RADIUS = 1000
# Beyond these, a histogram has more than a million bins.
_MOST_POINTS_COUNTED = {"none": 20, "ri": 24}
_ONE = 2**23
_SQUARE = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


@dataclass(frozen=True)
class Neighbourhood:
    """A checked set of LBP options, with the kernel that computes it."""

    points: int
    radius: float
    mapping: str
    samples: Array
    pattern: "kernel.Pattern"
    nanoseconds_per_pixel: float

    @property
    def bin_codes(self) -> Array:
        """The mapped code that each histogram bin counts, in ascending order."""
        return _smallest_rotations(self.points) if self.mapping == "ri" else np.arange(self.pattern.n_bins)


def neighbourhood(points: int, radius: float, mapping: str, sampling: str, *, counted: bool) -> Neighbourhood:
    """Check the options. `counted` says that a histogram will be made, which limits the number of bins."""
    points = options.integer("points", points, 1, 32)
    radius = options.number("radius", radius, 0.01, MAX_RADIUS)
    mapping = options.choice("mapping", mapping, MAPPINGS)
    square = options.choice("sampling", sampling, ("circle", "square")) == "square"
    if square and (points != 8 or not radius.is_integer()):
        raise ValueError(
            f"sampling='square' needs points=8 and a whole radius, not points={points}, radius={radius:g}"
        )
    if counted and points > _MOST_POINTS_COUNTED.get(mapping, 32):
        raise ValueError(
            f"points={points} with mapping={mapping!r} needs over a million bins; "
            f"use mapping='u2' or 'riu2', or at most {_MOST_POINTS_COUNTED[mapping]} points"
        )
    return _build(points, radius, mapping, square, counted)


@lru_cache(maxsize=64)
def _build(points: int, radius: float, mapping: str, square: bool, counted: bool) -> Neighbourhood:
    if square:
        corners = [_corners(radius * row, radius * column) for row, column in _SQUARE]
    else:
        corners = [_corners(*_on_circle(Fraction(point, points), radius)) for point in range(points)]
    samples = np.array(corners, np.int32)
    n_bins = {"none": 2**points, "u2": points * (points - 1) + 3, "riu2": points + 2}.get(mapping, 0)
    bits = ranks = None
    if mapping == "ri" and counted:
        rotations = _smallest_rotations(points)
        n_bins = len(rotations)
        bits = np.zeros(2**points // 64 + 1, np.uint64)
        np.bitwise_or.at(bits, rotations >> 6, np.uint64(1) << (rotations & 63).astype(np.uint64))
        ranks = np.searchsorted(rotations, 64 * np.arange(len(bits))).astype(np.uint32)
    pattern = kernel.Pattern(samples, math.ceil(radius), MAPPINGS.index(mapping), n_bins, bits, ranks)
    return Neighbourhood(points, radius, mapping, samples, pattern, 0.5 if square else 0.5 + 0.12 * points)


def _on_circle(turn: Fraction, radius: float) -> tuple[float, float]:
    """The row and column offset at this part of a turn. Mirror images get exactly equal magnitudes."""

    def sine(turn: Fraction) -> float:
        half = turn % Fraction(1, 2)
        magnitude = math.sin(2 * math.pi * min(half, Fraction(1, 2) - half))
        return magnitude if turn % 1 < Fraction(1, 2) else -magnitude

    return -radius * sine(turn), radius * sine(turn + Fraction(1, 4))


def _corners(row: float, column: float) -> tuple[list[int], list[int], list[int]]:
    """The rows, columns and whole-number bilinear weights of the four pixels around an offset.

    A sample is linear in the row offset, the column offset and their product. Rounding those three, and not
    the weights, keeps every sample that ties with the centre in exact arithmetic a tie.
    """
    y, x, product = round(abs(row) * _ONE), round(abs(column) * _ONE), round(abs(row * column) * _ONE)
    y_parts, x_parts = Fraction(y, _ONE).denominator, Fraction(x, _ONE).denominator
    if (parts := min(y_parts, x_parts)) <= 8:
        # One offset is a simple fraction, so the product must be exactly that fraction of the other.
        y, x = parts * round(y / parts), parts * round(x / parts)
        product = y * x // _ONE
    (top, down), (left, across) = divmod(y, _ONE), divmod(x, _ONE)
    far = product - top * x - left * y + top * left * _ONE
    rows = [top, top, top + (down > 0), top + (down > 0)]
    columns = [left, left + (across > 0)] * 2
    return (
        [offset if row > 0 else -offset for offset in rows],
        [offset if column > 0 else -offset for offset in columns],
        [_ONE - down - across + far, across - far, down - far, far],
    )


@lru_cache(maxsize=8)
def _smallest_rotations(points: int) -> Array:
    """The codes that no rotation makes smaller, in ascending order."""
    full = np.uint32(2**points - 1)
    # Apart from all zeros and all ones, such a code starts with 0 and ends with 1.
    codes = np.arange(1, 2 ** (points - 1), 2, dtype=np.uint32)
    for turn in range(1, points):
        codes = codes[codes <= ((codes << turn) | (codes >> (points - turn))) & full]
    return np.concatenate([[0], codes, [full]]).astype(np.int64)
