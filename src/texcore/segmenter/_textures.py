"""Broad regions of texture: found with no examples, grown from labels, and recognised in other images."""

from typing import NamedTuple

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore.segmenter._cells import N_BANDS, N_COLOUR, mixing
from texcore.segmenter._maps import best, halved, one_hot
from texcore.segmenter._merging import grown, textures
from texcore.segmenter._painting import RegionPainter
from texcore.segmenter._pieces import connected, cut, moments, relaxed
from texcore.segmenter._regions import Regions
from texcore.segmenter._sheet import Sheet

_CONTRAST_DRIFT, _BRIGHTNESS_DRIFT, _COLOUR_DRIFT = 0.7, 0.3, 0.1  # standard deviations between images
_CODE_WEIGHT = 3


def discover(sheet: Sheet, count: int | None, seed: int) -> RegionPainter:
    """The painter of the textures on a sheet: `count` of them, or as many as there seem to be."""
    matrix = mixing(sheet.channels, sheet.inside)
    planes, cells = sheet.analysed(matrix)
    pieces = cut(cells, count or 1, seed)
    return RegionPainter.fit(
        matrix, planes, cells, pieces, textures(Regions.of(planes[0], cells, pieces), count)
    )


class References(NamedTuple):
    """The pieces of the training images, each with its class."""

    mixing: Floats
    whitener: Floats  # makes the variation within a piece, and from exposure, the same in all directions
    means: Floats  # whitened
    codes: Floats  # of the ladder, which rotation and zoom change little
    tones: Floats  # the mean of each plane, in units of its drift
    owners: Array

    @classmethod
    def fit(cls, sheet: Sheet, n_classes: int, seed: int) -> tuple["References", RegionPainter]:
        """Grow the sheet's labels over all of it. The painter is that of the sheet."""
        matrix = mixing(sheet.channels, sheet.inside)
        planes, cells = sheet.analysed(matrix)
        pieces, seeds = _seeded(
            cut(cells, n_classes, seed), halved(one_hot(sheet.labels, n_classes + 1)[1:], 3)
        )
        owners, codes = grown(Regions.of(planes[0], cells, pieces), seeds)
        means, covariance = moments(cells, one_hot(pieces, len(seeds)))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance + _drift(len(covariance))))
        parts = whitener, means @ whitener.T, codes, _tones(means)
        references = cls._make([matrix, *(part.astype(np.float32) for part in parts), owners])
        return references, RegionPainter.fit(matrix, planes, cells, pieces, owners)

    def painter(self, sheet: Sheet, seed: int) -> RegionPainter:
        """Name the pieces of another sheet, and fit a painter to how they look there."""
        planes, cells = sheet.analysed(self.mixing)
        classes = np.unique(self.owners)
        pieces = cut(cells, len(classes), seed)
        # Classes that the labels told apart may be too alike for `cut`.
        white = self.whitener @ cells.features.reshape(len(self.whitener), -1)
        scores = self._by_class(self.means @ white - np.square(self.means).sum(axis=1)[:, None] / 2)
        named = best(relaxed(scores.reshape(-1, *pieces.shape)))
        pieces = connected(np.where(pieces < 0, -1, pieces * len(classes) + named), 8)
        regions = Regions.of(planes[0], cells, pieces)
        # A small piece has a noisy code, so that of the whole texture which it seems to belong to counts too.
        own_codes = regions.summary().codes
        codes = 0.3 * own_codes + 0.7 * grown(regions, np.zeros(len(own_codes), int))[1]
        means = moments(cells, one_hot(pieces, len(codes)))[0]
        gaps = np.square(self.means[:, None] - means @ self.whitener.T).mean(axis=2)
        tones = np.square(self.tones[:, None] - _tones(means)).sum(axis=2)
        # Under logarithms, a measure by which a piece is far from every class has little say. Tone is capped
        # so that it decides only between textures that are alike.
        angles = 1 - np.einsum("arc,brc->ab", self.codes, codes) / codes.shape[1] + 0.2 * tones / (tones + 10)
        scores = self._by_class(-np.log(gaps + 0.01)) + _CODE_WEIGHT * self._by_class(
            -np.log(abs(angles) + 0.03)
        )
        return RegionPainter.fit(self.mixing, planes, cells, pieces, classes[scores.argmax(axis=0)])

    def _by_class(self, scores: Array) -> Array:
        return np.array([scores[self.owners == owner].max(axis=0) for owner in np.unique(self.owners)])


def _tone_drifts(n_features: int) -> Array:
    drifts = np.zeros(n_features)
    drifts[N_BANDS::N_COLOUR], drifts[N_BANDS] = _COLOUR_DRIFT, _BRIGHTNESS_DRIFT
    return drifts


def _tones(means: Array) -> Array:
    return np.asarray(means[:, N_BANDS::N_COLOUR] / _tone_drifts(means.shape[1])[N_BANDS::N_COLOUR])


def _drift(n_features: int) -> Array:
    """The covariance that what is left of a change of exposure adds to the features."""
    drifts = _tone_drifts(n_features)
    return np.asarray(np.diag(drifts**2) + _CONTRAST_DRIFT**2 * np.outer(drifts == 0, drifts == 0))


def _seeded(pieces: Array, labelled: Floats) -> tuple[Array, Array]:
    """The pieces, split where two classes claim one, and the class of each or -1.

    `labelled` holds the share of each cell that is labelled as each class.
    """
    from scipy.ndimage import distance_transform_edt
    from skimage.measure import label

    marks = np.where((labelled.max(axis=0) > 0) & (pieces >= 0), best(labelled), np.int16(-1))
    strokes, marked = label(marks, background=-1), marks >= 0
    # A stroke whose tip strays into a piece has no claim to it.
    pairs, inverse, counts = np.unique(
        np.stack([strokes[marked], pieces[marked]]), axis=1, return_inverse=True, return_counts=True
    )
    most = np.zeros(strokes.max() + 1)
    np.maximum.at(most, pairs[0], counts)
    claims = (3 * counts >= most[pairs[0]]) | (5 * counts >= np.bincount(pieces[pieces >= 0])[pairs[1]])
    marks[marked] = np.where(claims[inverse.ravel()], marks[marked], -1)
    classes = np.full(pieces.shape, -1)
    for piece in np.unique(pieces[marks >= 0]):
        own = pieces == piece
        nearest = distance_transform_edt(~own | (marks < 0), return_distances=False, return_indices=True)
        classes[own] = marks[tuple(nearest)][own]
    n_keys = len(labelled) + 1
    keys, numbers = np.unique((pieces * n_keys + classes + 1)[pieces >= 0], return_inverse=True)
    split = np.full(pieces.shape, -1)
    split[pieces >= 0] = numbers
    return split, keys % n_keys - 1
