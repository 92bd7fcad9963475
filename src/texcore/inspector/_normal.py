"""What good cells look like on one level, and the evidence that other cells differ from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from texcore._algorithms.kmeans import grouped, nearest
from texcore._core.arrays import Array, Floats
from texcore._core.kernels import inspection as kernel
from texcore._core.kernels import nearest as running
from texcore._core.threads import threads_for
from texcore.inspector import _cells as layout
from texcore.inspector._cells import Cells, evenly

MOST_PROTOTYPES = 160
_MOST_OWNERS = 12  # more images are dealt into this many piles
_N_GROUPS = 16
N_EVIDENCE = kernel.N_VIEWS * _N_GROUPS + 24
DISTANCE = kernel.N_VIEWS * _N_GROUPS + 2  # the evidence that is the log squared distance from a prototype
USUAL_DISTANCE = DISTANCE + 5  # its median over the image
SPOT_CONTRASTS = slice(DISTANCE + 15, DISTANCE + 17)
_SIDES = np.array([[1], [-1]], np.float32)
_STRIP = np.full(13, 1 / 25, np.float32)  # a mean of 25 cells along a row or a column


@dataclass(frozen=True)
class Sample:
    """What is kept of one level of a good image."""

    cells: Floats  # (count, features): typical cells, then the most unusual
    n_typical: int
    textured: Array  # which typical cells are not blank
    centre: Floats
    extremes: Floats  # (2, features): highest, lowest
    area: int


@dataclass(frozen=True)
class Normal:
    centre: Floats
    leeway: Floats  # how far the centre of a whole image may lie from it unnoticed
    scale: Floats
    reach: Floats  # (2, features): how far a good image usually reaches, above and below
    prototypes: Floats  # (2, features, count): means, and 1 over the standard deviations
    traits: Floats  # (3, count): log radius, log share of the cells, share of the images
    whitening: Floats
    context: Floats  # the good images' drift in texture and in colour, their number and area, and `alone`


def sample(level: Cells, most: int, among: Array | None = None) -> Sample:
    """Keep about `most` cells of a level, or of the part of it that is true in `among`."""
    values = level.values.reshape(len(level.values), -1)
    centre = level.quantiles[0]
    textured = np.zeros(values.shape[1], bool)
    textured[level.textured] = True
    chosen = level.inside if among is None else among
    if chosen is not None:
        values, textured = values[:, chosen.ravel()], textured[chosen.ravel()]
    typical = evenly(values.shape[1], most - most // 4)
    kept = typical
    if len(typical) < values.shape[1]:
        offsets = values - centre[:, None]
        offsets /= np.abs(offsets[:, typical]).mean(axis=1, keepdims=True) + np.float32(1e-3)
        oddness = np.einsum("ij,ij->j", offsets, offsets)
        oddness[typical] = -1
        # Every third of the oddest, since neighbours are much alike.
        odd = np.argsort(-oddness, kind="stable")[: min(3 * (most // 4), len(oddness) - len(typical)) : 3]
        kept = np.concatenate([typical, odd])
    extremes = np.stack([values.max(axis=1), values.min(axis=1)])
    return Sample(values.T[kept], len(typical), textured[typical], centre, extremes, values.shape[1])


def learn(samples: Sequence[Sample], alone: bool = False) -> Normal:
    """With `alone`, the samples are parts of the image under test, and only what most show is normal."""
    centres = np.stack([one.centre for one in samples])
    centre = np.median(centres, axis=0)
    leeway = np.maximum(_tolerances(len(centre))[1], 3 * centres.std(axis=0))
    origins = [_origin(own, centre, leeway) for own in centres]
    cells = np.concatenate([one.cells - origin for one, origin in zip(samples, origins, strict=True)])
    owners = np.repeat(np.arange(len(samples)), [len(one.cells) for one in samples]) % _MOST_OWNERS
    typical = np.concatenate([np.arange(len(one.cells)) < one.n_typical for one in samples])
    textured = np.flatnonzero(typical)[np.concatenate([one.textured for one in samples])]
    usual = cells[textured[evenly(len(textured), 2000)]] if len(textured) else cells
    scale = np.hypot(1.48 * np.median(np.abs(usual), axis=0), _tolerances(len(centre))[0])
    scale[layout.BORDER] = 0.1
    scale[layout.SURROUND] /= 2  # so that a spot is not taken for a piece of an edge
    cells = _standardise(cells.T, scale).T
    extremes = np.stack([one.extremes - origin for one, origin in zip(samples, origins, strict=True)])
    extremes = _standardise(extremes.T.copy(), scale).T * _SIDES
    reach = np.maximum(np.quantile(extremes, 0.5 if alone else 0.85, axis=0), 1)
    prototypes, traits, whitening = _prototypes(np.ascontiguousarray(cells), owners, typical, alone)
    drift = np.sqrt(np.square([_drift(own, centre) for own in centres]).mean(axis=0))
    area = np.log(sum(one.area for one in samples)) / 4 - 2
    context = [*np.sqrt(drift), min(len(samples), _MOST_OWNERS) ** -0.5, min(area, 1), alone]
    parts = centre, leeway, scale, reach, prototypes, traits, whitening, context
    return Normal(*(np.ascontiguousarray(part, np.float32) for part in parts))


def evidence(level: Cells, normal: Normal) -> Floats:
    """`(N_EVIDENCE, rows, columns)` measures of how the cells differ, none of which names a direction."""
    count, height, width = level.values.shape
    own = level.quantiles[0]
    origin = _origin(own, normal.centre, normal.leeway)
    cells = _standardise(level.values - origin[:, None, None], normal.scale)
    bounds = np.zeros((count, kernel.N_VIEWS, 3), np.float32)
    bounds[:, 1, :2] = normal.reach.T
    bounds[:, 2, :2] = _standardise((level.quantiles[1:] - origin).T, normal.scale) * _SIDES.T
    bounds[..., 2] = 0.5
    bounds[layout.ENERGIES, 1:3, 2] = 1.3 * np.sqrt(normal.scale[layout.ENERGIES, None])
    labels = nearest(cells.reshape(count, -1).T, grouped(normal.prototypes[0].T[None]))[0][0]
    out = np.empty((N_EVIDENCE, height, width), np.float32)
    n_threads = min(threads_for(6 * cells.size), height)
    scratch = np.empty((n_threads, (count + 5) * width + 2 * len(_STRIP)), np.float32)
    rules, averaged = _rules(count)
    kernel.compare(
        cells, bounds, labels, normal.prototypes, normal.whitening, rules, averaged, _STRIP, scratch, out
    )
    if count == layout.n_features(1):
        out[: kernel.N_VIEWS * _N_GROUPS].reshape(kernel.N_VIEWS, _N_GROUPS, -1)[:, -2:] = 0
    rest = out[DISTANCE:].reshape(-1, height * width)
    rest[0] = np.log(rest[0] / np.float32(count) + np.float32(0.1))
    rest[1:4] = normal.traits.take(labels, axis=1)
    rest[4] = 3 * level.values[layout.BORDER].ravel()
    distances = np.sort(rest[0, level.textured[evenly(len(level.textured), 501)]])
    rest[5], rest[14] = distances[len(distances) // 2], distances[len(distances) * 6 // 7]
    rest[6:8] = np.sqrt(_drift(own, normal.centre))[:, None]
    rest[8:13] = normal.context[:, None]
    rest[13] = np.tanh(2 * (level.values[layout.BRIGHTNESS].ravel() - own[layout.BRIGHTNESS]))
    # Contrasts as they are, since a strong mark matters more than an unusual one.
    rest[15:17] = level.values[layout.SPOTS].reshape(2, -1) / 3 + 2.5
    rest[17] = np.tanh(4 * level.values[layout.CONTRAST].ravel())
    rest[18] = own[layout.SPOTS].mean() / 3 + 2.5
    rest[19] = np.log(normal.scale[layout.ENERGIES]).mean()
    rest[20:22] = (normal.reach[0] * normal.scale)[layout.SPOTS, None] / 3
    if level.inside is not None:
        out *= level.inside
    return out


@cache
def _tolerances(count: int) -> Floats:
    """For each feature: the least standard deviation, and how far a whole image may drift unnoticed."""
    out = np.empty((2, count), np.float32)
    out[:] = [[0.1], [0.8]]
    out[:, layout.TONES] = [[0.002], [0.1]]
    out[1, layout.BRIGHTNESS] = 1e4
    return out


def _origin(own: Floats, centre: Floats, leeway: Floats) -> Floats:
    """The good images' centre, moved towards an image's own: specimens and exposures differ as a whole."""
    origin: Floats = centre + np.clip(own - centre, -leeway, leeway)
    origin[layout.BORDER] = 0
    return origin


def _drift(own: Floats, centre: Floats) -> tuple[float, float]:
    change = own - centre
    return float(np.abs(change[layout.ENERGIES]).mean()), 10 * float(
        np.abs(change[layout.COLOURS]).max(initial=0)
    )


def _standardise(offsets: Floats, scale: Floats) -> Floats:
    """In place, with features first. Tones have longer tails than log energies, and are compressed."""
    offsets *= (1 / scale).reshape(-1, *[1] * (offsets.ndim - 1))
    tones = offsets[layout.TONES]
    tones /= np.sqrt(1 + np.abs(tones) / 8)
    return offsets


@cache
def _rules(count: int) -> tuple[Floats, Array]:
    """The weights of each feature's upper and lower side in each group, and which groups are means."""
    bright, dark, above, below, both = np.s_[12:28:2, 13:28:2, 0, 1, :]
    groups: list[tuple[Any, Any]] = [
        (bright, above),
        (dark, above),
        *[(features, above) for features in (layout.SLOPES, layout.CURVATURES, 8, 9, 10, 11, bright, dark)],
        (layout.CONTRAST, above),
        (layout.CONTRAST, below),
        (layout.BRIGHTNESS, both),
        (np.s_[:8], below),
        (np.s_[33::2], both),
        (np.s_[34::2], both),
    ]
    rules = np.zeros((count, _N_GROUPS, 2), np.float32)
    for group, (features, side) in enumerate(groups):
        rules[features, group, side] = 1 / 8 if group < 2 else 1
    return rules, (np.arange(_N_GROUPS) < 2).astype(np.int32)


def _prototypes(cells: Floats, owners: Array, typical: Array, alone: bool) -> tuple[Array, Array, Array]:
    """Clusters that cover rare cells as well as common ones, and the whitening of residuals from them."""
    from scipy.linalg import solve_triangular

    n_images, length = owners.max() + 1, cells.shape[1]
    means = _seeds(cells, max(min(len(cells) // 16, 32 if alone else MOST_PROTOTYPES), 1))
    for step in range(3):
        labels, scores = nearest(cells, grouped(means[None]))
        labels = labels[0]
        if alone and step == 1:
            # The cells that fit no common prototype may be defects, and must not widen any.
            gaps = np.einsum("ij,ij->i", cells, cells) - 2 * scores[0]
            kept = gaps <= max(np.quantile(gaps, 0.88), gaps[typical].min())
            cells, owners, typical, labels = cells[kept], owners[kept], typical[kept], labels[kept]
        labels = np.unique(labels, return_inverse=True)[1]
        counts = np.bincount(labels)
        means = (_sums(cells, labels) / counts[:, None]).astype(np.float32)
        support = np.bincount(np.unique(labels * n_images + owners) // n_images) / n_images
        if alone and step < 2:
            means = means[support >= min(0.5, support.max())]
    residuals = cells - means[labels]
    usual = residuals[typical].astype(np.float64)
    # One cell's worth of unit variance for each feature keeps a small sample from being trusted.
    covariance = (usual.T @ usual + 8 * np.eye(length)) / (max(len(usual) - len(means), 0) + 8)
    covariance += 0.01 * np.eye(length)
    whitening = solve_triangular(np.linalg.cholesky(covariance), np.eye(length), lower=True)
    variances = (_sums(np.square(residuals), labels) + 6 * np.diag(covariance)) / (counts[:, None] + 5)
    lengths = np.square(residuals @ whitening.T.astype(np.float32)).mean(axis=1)
    radii = (np.bincount(labels, lengths) + 3) / (counts + 2)
    shares = (np.bincount(labels, typical) + 0.2) * len(means) / np.count_nonzero(typical)
    traits = np.stack([np.log(radii), np.log(shares) / 2, support])
    return np.stack([means.T, variances.T**-0.5]), traits, whitening


def _seeds(cells: Floats, count: int) -> Floats:
    """A third spread evenly, and then each time the cell that is farthest from all before."""
    chosen = evenly(len(cells), max(count // 3, 1)).tolist()
    halves = np.einsum("ij,ij->i", cells, cells) / 2
    gaps = halves - nearest(cells, grouped(cells[None, chosen]))[1][0]
    while len(chosen) < count:
        chosen.append(int(gaps.argmax()))
        np.minimum(gaps, halves + halves[chosen[-1]] - cells @ cells[chosen[-1]], out=gaps)
    return np.asarray(cells[chosen])


def _sums(rows: Floats, labels: Array) -> Array:
    sums = np.zeros((labels.max() + 1, rows.shape[1]))
    running.move(rows, np.full(len(rows), -1, np.int32), labels.astype(np.int32), sums)
    return sums


def parts(level: Cells, most: int = 3000) -> list[Sample]:
    """Samples of about nine squarish blocks of one image, which then serves as its own reference."""
    height, width = level.values.shape[1:]
    n_rows = int(np.clip(round(3 * (height / width) ** 0.5), 1, 9))
    n_columns = round(9 / n_rows)
    blocks = (np.arange(height) * n_rows // height)[:, None] * n_columns + np.arange(
        width
    ) * n_columns // width
    if level.inside is not None:
        blocks[~level.inside] = -1
    return [sample(level, most // 9, blocks == block) for block in np.unique(blocks[blocks >= 0])]
