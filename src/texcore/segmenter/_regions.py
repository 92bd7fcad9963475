"""Sums that describe regions of cells, and the numbers by which two regions are compared."""

from functools import cache
from typing import NamedTuple

import numpy as np

from texcore._algorithms.dense import Grid, ladder_cells, region_sums
from texcore._algorithms.ladder_network import encode
from texcore._algorithms.rungs import statistics
from texcore._core.arrays import Array, Doubles, Floats
from texcore.segmenter._cells import CELL, DIRECTIONS, N_BANDS, N_COLOUR
from texcore.segmenter._maps import halved, interiors, one_hot, smoothed
from texcore.segmenter._pieces import Cells

RUNGS = (2, 4, 6, 8)
N_GREY = N_BANDS + len(DIRECTIONS) + 2  # features of the first plane, after `_by_ring`
_CONTEXT = 5  # the ladder's cells within which contrast is judged, so that a loud neighbour does not count
_MOST_CELLS, _MOST_APART = 2500, 60  # the network has seen no larger regions or distances
_SHAPES = np.s_[:, [0, 2], 4:29]  # the means of the ladder's channels on two rungs


class Regions(NamedTuple):
    """Sums over each region, which add when regions join."""

    places: Doubles  # cells; the weight of the interior; its rows and columns
    moments: Doubles  # (n, 2, n_features): the interior's features and their squares
    ladders: Doubles  # (n, rungs, sums)
    borders: Floats  # (n, n, n_features + 1): the steps from one region to another, and the border's length

    @classmethod
    def of(cls, plane: Floats, cells: Cells, pieces: Array) -> "Regions":
        """Describe the pieces of a standardised plane, whose sides are multiples of two cells."""
        count = int(pieces.max()) + 1
        shares = one_hot(pieces, count)
        inner = interiors(shares)
        weights, features = inner.reshape(count, -1), _by_ring(cells.features)
        places = np.column_stack(
            [
                shares.sum(axis=(1, 2)),
                weights.sum(axis=1),
                weights @ np.indices(pieces.shape, np.float32).reshape(2, -1).T,
            ]
        )
        smooth = smoothed(features, 0.8).reshape(len(features), -1)
        moments = np.stack([weights @ smooth.T, weights @ np.square(smooth).T], axis=1)
        sums = ladder_cells(plane, None, Grid.of_side(plane.shape, 2 * CELL), RUNGS, context=_CONTEXT).sums
        ladders = np.zeros((count, len(RUNGS), sums.shape[-1]))
        if len(sums):  # a small image lacks rungs, and its coarsest stands in
            ladders[:] = region_sums(sums, np.square(halved(inner))).take(range(len(RUNGS)), 1, mode="clip")
        return cls(
            places.astype(np.float64), moments.astype(np.float64), ladders, _borders(features, pieces, count)
        )

    def join(self, kept: int, gone: int) -> None:
        """Add one region to another, in place."""
        for sums in (*self, self.borders.swapaxes(0, 1)):
            sums[kept] += sums[gone]
            sums[gone] = 0
        self.borders[kept, kept] = 0

    def summary(self, chosen: Array | slice = slice(None)) -> "Summary":
        """What `comparison` needs of these regions."""
        places = self.places[chosen]
        weights = places[:, 1:2] + 1e-12
        means, squares = self.moments[chosen].swapaxes(0, 1) / weights
        variances = np.maximum(squares - means**2, 0) + 1e-4
        found, n_pixels = statistics(self.ladders[chosen])
        codes, directed = encode(found, n_pixels), _ring_sizes(means)
        own = [
            np.log(places[:, :2].clip(0.1, _MOST_CELLS)), np.log(directed), np.log(codes[..., 0] + 1e-3),
            np.log(variances[:, :N_BANDS] @ _ring_means().T), np.log(variances[:, N_BANDS:N_GREY]),
        ]  # fmt: skip
        perimeters = self.borders[chosen, :, -1].sum(axis=1, keepdims=True) + 1
        parts = (
            np.hstack(own),
            places[:, 2:] / weights,
            perimeters,
            means,
            variances,
            directed,
            codes[..., 1:],
        )
        return Summary(
            *(part.astype(np.float32) for part in (*parts, found[_SHAPES].reshape(len(found), -1)))
        )


class Summary(NamedTuple):
    """A row for each region."""

    own: Floats  # what the network sees of one region alone
    centres: Floats
    perimeters: Floats
    means: Floats
    variances: Floats
    directed: Floats  # how much each ring's power depends on direction
    codes: Floats
    shapes: Floats


def comparison(summary: Summary, borders: Floats, first: Array, second: Array) -> Floats:
    """A row of the network's inputs for each ordered pair of regions."""
    a, b = (Summary(*(part[chosen] for part in summary)) for chosen in (first, second))
    border = borders[first, second]
    length, gap = border[:, -1:], a.means - b.means
    step, deviations = border[:, :-1] / (length + 2), np.sqrt(a.variances + b.variances)
    # Between two textures the step at the border is as large as the gap; a drift in one texture has none.
    changes = np.stack([gap / deviations, step / deviations, 5 * gap, 5 * step])
    energy = np.square(changes[0]).mean(axis=1, keepdims=True) + np.float32(1e-6)
    colour = np.sqrt(np.square(changes[:3, :, N_GREY:].reshape(3, len(gap), -1, N_COLOUR)).sum(axis=2))
    rings = _ring_sizes(changes)
    apart = np.linalg.norm(a.centres - b.centres, axis=1, keepdims=True).clip(0, _MOST_APART)
    ratios = [
        1 + length, 1 + apart, energy, rings[0], rings[2] / (a.directed + b.directed),
        1.01 - np.einsum("nrc,nrc->nr", a.codes, b.codes),
    ]  # fmt: skip
    return np.hstack([
        a.own, b.own, np.log(np.hstack(ratios)), length / a.perimeters, length / b.perimeters,
        (changes[0] * changes[1]).mean(axis=1, keepdims=True) / energy, rings[2], rings[3],
        np.arcsinh(np.hstack([*changes[:3, :, N_BANDS:N_GREY], *colour])), a.shapes - b.shapes,
    ])  # fmt: skip


def _ring_sizes(values: Array) -> Array:
    return np.asarray(np.sqrt(np.square(values[..., :N_BANDS]) @ _ring_means().T + np.float32(1e-4)))


@cache
def _ring_means() -> Floats:
    return np.repeat(np.diag(1 / DIRECTIONS), DIRECTIONS, axis=1).astype(np.float32)


def _by_ring(features: Floats) -> Floats:
    """Each band against its ring; each ring against the contrast; the contrast; and the rest as it was."""
    rings = np.tensordot(_ring_means(), features[:N_BANDS], 1)
    contrast = rings[1:4].mean(axis=0, keepdims=True)
    return np.concatenate(
        [
            features[:N_BANDS] - rings.repeat(DIRECTIONS, axis=0),
            rings - contrast,
            contrast,
            features[N_BANDS:],
        ]
    )


def _borders(features: Floats, pieces: Array, count: int) -> Floats:
    borders = np.zeros((count, count, len(features) + 1), np.float32)
    for planes, labels in (features, pieces), (features.swapaxes(1, 2), pieces.T):
        y, x = np.nonzero((labels[1:] != labels[:-1]) & (labels[1:] >= 0) & (labels[:-1] >= 0))
        pairs = labels[y, x] * count + labels[y + 1, x]
        order = pairs.argsort(kind="stable")
        (pairs, starts, lengths), y, x = (
            np.unique(pairs[order], return_index=True, return_counts=True),
            y[order],
            x[order],
        )
        steps = planes[:, np.maximum(y - 1, 0), x] - planes[:, np.minimum(y + 2, len(labels) - 1), x]
        sums = np.add.reduceat(steps, starts, axis=1).T
        borders[pairs // count, pairs % count] += np.column_stack([sums, lengths])
        borders[pairs % count, pairs // count] += np.column_stack([-sums, lengths])
    return borders
