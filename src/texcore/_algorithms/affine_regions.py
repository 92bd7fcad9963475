"""Harris-affine regions and their SIFT descriptors."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from texcore._algorithms.blur import blur, gaussian_taps
from texcore._algorithms.dense_sift import SIFT_LENGTH, cell_weights
from texcore._core import options
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import affine, affine_sift, harris
from texcore._core.picture import Picture
from texcore._core.threads import threads_for

Described: TypeAlias = tuple[Doubles, Doubles, Floats]  # centres, frames and descriptors

THRESHOLD = 1e-7

_FIRST_LEVEL = 2  # a derivative scale of 1.06, and an integration scale of 1.5
_RADIUS = 3  # of a region, in integration scales
_SMALLEST_SIDE = 16
_IMAGE_BLUR = 0.75 / 2**0.5  # taken to be in the image already; levels are √2 apart from there
_ADAPTED_PER_CALL = 2**16
_DESCRIBED_PER_CALL = 2048


class ScaleSpace(NamedTuple):
    """Gaussian levels in one buffer, as `patches.pxd` describes them."""

    pixels: Floats
    layout: Array
    variances: Doubles

    def level(self, index: int) -> Floats:
        offset, height, width, _ = self.layout[index].tolist()
        return self.pixels[offset : offset + height * width].reshape(height, width)


def checked_threshold(threshold: float) -> float:
    return options.number("threshold", threshold, 1e-12, 1)


def upright_regions(picture: Picture, threshold: float) -> tuple[Doubles, Doubles]:
    """The regions' centres and symmetric frames."""
    _, ellipses = _detect(picture, threshold)
    return ellipses[:, :2].copy(), _frames(ellipses, ellipses[:, 4], -ellipses[:, 5])


def described_regions(picture: Picture, threshold: float, upright: bool) -> Iterator[Described]:
    """`transforms.affine_regions` in at least one block, for a picture that has passed the gate."""
    upright = options.flag("upright", upright)
    space, ellipses = _detect(picture, threshold)
    for first in range(0, max(len(ellipses), 1), _DESCRIBED_PER_CALL):
        yield _describe(space, ellipses[first : first + _DESCRIBED_PER_CALL], upright)


def _detect(picture: Picture, threshold: float) -> tuple[ScaleSpace, Doubles]:
    """The scale space, and the adapted regions as rows of (row, column, major, minor, cosine, sine)."""
    threshold = checked_threshold(threshold)
    picture.require_side(_SMALLEST_SIDE, "affine regions")
    space = _scale_space(picture.standardised())
    levels = range(_FIRST_LEVEL, len(space.layout))
    ellipses = np.concatenate([_corners(space, level, threshold) for level in levels])
    seed_areas = ellipses[:, 2] ** 2
    converged = np.empty(len(ellipses), np.uint8)
    tables = _grid(affine.PATCH_SIDE), _adaptation_weights()
    for first in range(0, len(ellipses), _ADAPTED_PER_CALL):
        some = slice(first, first + _ADAPTED_PER_CALL)
        affine.adapt(
            *space, *tables, ellipses[some], converged[some], threads_for(6000 * len(converged[some]))
        )
    ellipses, seed_areas = ellipses[converged.view(bool)], seed_areas[converged.view(bool)]
    keep = _inside(ellipses, picture.shape, picture.mask)
    if keep.any():
        # Of repeats, the one found nearest to its final scale has the best centre.
        growth = ellipses[:, 2] * ellipses[:, 3] / seed_areas
        order = np.argsort((8 * (growth + 1 / growth)).astype(np.uint8), kind="stable")
        latest = np.full([side // 4 + 3 for side in picture.shape], -1, np.int32)
        affine.drop_repeats(ellipses, order, latest, np.empty(len(ellipses), np.int32), keep.view(np.uint8))
    return space, ellipses[keep]


def _sigma(level: int) -> float:
    return float(_IMAGE_BLUR * 2 ** (level / 2))


@lru_cache(maxsize=16)
def _plan(height: int, width: int) -> tuple[int, Array, Doubles]:
    """A scale space's pixel count, layout and variances.

    Levels go up to an integration scale of an eighth of the shorter side, and halve once their blur allows.
    """
    layout: list[tuple[int, int, int, int]] = []
    end = 0
    while _sigma(len(layout) + 1) <= min(height, width) / 8:
        step = 2 ** max(0, len(layout) // 2 - 1)
        layout.append((end, -(-height // step), -(-width // step), step))
        end += layout[-1][1] * layout[-1][2]
    # Bilinear sampling adds a variance of 1/6 of a level's own pixel, on average.
    variances = [_sigma(level) ** 2 + step**2 / 6 for level, (*_, step) in enumerate(layout)]
    return end, np.array(layout, np.intp), np.array(variances)


def _scale_space(plane: Floats) -> ScaleSpace:
    size, layout, variances = _plan(*plane.shape)
    space = ScaleSpace(np.empty(size, np.float32), layout, variances)
    space.level(0)[:] = plane
    for level, (step, next_step) in enumerate(pairwise(layout[:, 3].tolist())):
        blurred, thinning = blur(space.level(level), _sigma(level) / step), next_step // step
        space.level(level + 1)[:] = blurred[::thinning, ::thinning]
    return space


def _corners(space: ScaleSpace, level: int, threshold: float) -> Doubles:
    """Circles at the Harris corners whose derivative scale is this level's blur."""
    plane, step = space.level(level), int(space.layout[level, 3])
    taps = gaussian_taps(_sigma(level + 1) / step)
    n_threads = threads_for(5 * plane.size)
    scratch = np.empty((n_threads, harris.scratch_length(plane.shape[1], len(taps) - 1)), np.float32)
    strength, marks = np.empty_like(plane), np.zeros(plane.shape, np.uint8)
    harris.cornerness(plane, taps, scratch, strength)
    harris.mark_peaks(strength, threshold * (2 * step / _sigma(level)) ** 4, marks, n_threads)
    peaks = np.flatnonzero(marks.view(bool))
    circles = np.empty((len(peaks), 6))
    harris.locate(strength, peaks, step, _sigma(level + 1), circles)
    return circles


def _inside(ellipses: Doubles, shape: tuple[int, int], mask: Bytes | None) -> Array:
    """Whether each region's bounding box lies inside the image and the mask."""
    row, column, major, minor, cosine, sine = ellipses.T
    down = _RADIUS * np.sqrt((major * sine) ** 2 + (minor * cosine) ** 2)
    across = _RADIUS * np.sqrt((major * cosine) ** 2 + (minor * sine) ** 2)
    box = np.rint([row - down, row + down + 1, column - across, column + across + 1]).astype(np.intp)
    inside = (box[0] >= 0) & (box[1] <= shape[0]) & (box[2] >= 0) & (box[3] <= shape[1])
    if mask is not None:
        sums = np.zeros((shape[0] + 1, shape[1] + 1), np.int32)
        sums[1:, 1:] = mask
        np.cumsum(np.cumsum(sums, axis=1, out=sums), axis=0, out=sums)
        top, bottom, left, right = box[:, inside]
        selected = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        inside[inside.copy()] = selected == (bottom - top) * (right - left)
    return np.asarray(inside)


def _describe(space: ScaleSpace, ellipses: Doubles, upright: bool) -> Described:
    most = 1 if upright else affine_sift.MOST_DIRECTIONS
    counts = np.empty(len(ellipses), np.int32)
    bearings = np.empty((len(ellipses), most, 2), np.float32)
    descriptors = np.empty((len(ellipses), most, SIFT_LENGTH), np.float32)
    grids = _grid(affine_sift.PATCH_SIDE), _grid(affine_sift.TURNED_SIDE)
    weights = _direction_window(), cell_weights(affine_sift.CELL_SIDE)
    n_threads = threads_for(4000 * len(ellipses))
    affine_sift.describe(
        *space, ellipses, upright, *grids, *weights, counts, bearings, descriptors, n_threads
    )
    owner, peak = np.nonzero(np.arange(most) < counts[:, None])
    frames = _frames(ellipses[owner], *bearings[owner, peak].T)
    return ellipses[owner, :2], frames, descriptors[owner, peak]


def _frames(ellipses: Doubles, along: Array, across: Array) -> Doubles:
    """The frames whose rightward axis has these components on each ellipse's major and minor axes."""
    _, _, major, minor, cosine, sine = ellipses.T
    long_axis, short_axis = major * np.array([sine, cosine]), minor * np.array([cosine, -sine])
    axes = np.array([along * short_axis - across * long_axis, along * long_axis + across * short_axis])
    return np.ascontiguousarray(_RADIUS * axes.T)


@cache
def _grid(side: int) -> Floats:
    """The columns, then the rows, of a square's pixels about its centre, padded to a multiple of 8."""
    offsets = np.indices((side, side))[::-1].reshape(2, -1) - (side - 1) / 2
    return np.pad(offsets, [(0, 0), (0, -(side * side) % 8)]).astype(np.float32, order="C")


def _round_gaussian(variance: float, radius: int) -> Doubles:
    squares = np.square(np.indices((2 * radius + 1,) * 2) - radius).sum(axis=0)
    window = np.where(squares <= (radius + 0.5) ** 2, np.exp(-squares / (2 * variance)), 0)
    return np.asarray(window / window.sum())


@cache
def _adaptation_weights() -> Floats:
    """Normalised Laplacians at three scales exp(0.15) apart, then μ's window, laid out as patches."""
    weights = np.zeros((4, 14, affine.PATCH_SIDE))
    squares = np.square(np.indices((13, 13)) - 6).sum(axis=0)
    for index, variance in enumerate(4 * np.exp([-0.3, 0, 0.3])):
        wanted = nominal = variance - 5 / 3  # the patch has the rest of the blur already
        for _ in range(30):  # cutting the kernel off narrows it, which would bias the choice of scale
            window = _round_gaussian(nominal, 6)
            laplacian = window * (squares - (window * squares).sum())
            nominal += wanted - (laplacian * squares**2).sum() / (8 * (laplacian * squares).sum())
        weights[index, :13, :13] = 4 * variance * laplacian / (laplacian * squares).sum()  # ∇²r² is 4
    weights[3, :11, :11] = _round_gaussian(4, 5)
    return np.ascontiguousarray(weights.reshape(4, -1)[:, : affine.PATCH_LENGTH], np.float32)


@cache
def _direction_window() -> Floats:
    return _round_gaussian(2.6**2, 5).astype(np.float32)
