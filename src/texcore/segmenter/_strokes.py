"""Fine structure from a few strokes: a perceptron on Gaussian derivatives, which rotation leaves unchanged.

Strokes do not show where classes end, and a convolutional network puts the boundaries anywhere between them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texcore._core.arrays import Array, Bytes, Floats
from texcore.segmenter._maps import best, class_counts, one_hot, smoothed
from texcore.segmenter._painting import Tile, by_tiles
from texcore.segmenter._perceptron import logits, trained
from texcore.segmenter._scene import Box, Scene
from texcore.segmenter._sheet import MARGIN, Sheet

SIGMAS = (1, 2, 4, 8, 16)
HIDDEN = 32
_TILE, _REACH = 512, 96
_N_STEPS, _RATE = 300, 2e-2
_BALANCE = 0.3  # a class weighs its labelled pixels to this power
_PLAIN_ACCURACY = 0.93
_SMOOTH_SHARE, _MOST_SPREAD = 0.65, 32
_MOST_ROWS = 4000  # of one class in one block


class PixelClassifier(NamedTuple):
    """A perceptron's weights; it is its own painter. With no `n_scales`, it sees only tone or colour."""

    weights: list[Floats]
    n_scales: int
    step: int = 1

    @property
    def classes(self) -> Array:
        """The index of each score's class."""
        return np.arange(len(self.weights[-1]))

    @classmethod
    def fit(cls, blocks: Sequence[Sheet], n_classes: int, seed: int) -> "PixelClassifier":
        """Use context only if the pixels' own values do not tell the strokes apart."""
        rng = np.random.default_rng(seed)
        votes = np.sum([class_counts(block.labels, n_classes) for block in blocks], axis=0) ** _BALANCE
        for n_scales in (0, len(SIGMAS)):
            parts = [_rows(block, n_scales, rng) for block in blocks if block.labels.any()]
            rows, labels = (np.concatenate(part) for part in zip(*parts, strict=True))
            counts = np.bincount(labels)[labels]
            chances = votes[labels - 1] / counts
            chosen = rng.choice(len(rows), 20_000, p=chances / chances.sum())
            answers = one_hot(labels[chosen], n_classes + 1)[1:].T
            weights = trained(rows[chosen], answers, (HIDDEN,), _N_STEPS, _RATE, rng)
            if np.average(best(logits(weights, rows).T) + 1 == labels, weights=1 / counts) > _PLAIN_ACCURACY:
                break
        return cls(weights, n_scales)

    def of(self, channels: Floats) -> Floats:
        """The scores of every pixel."""
        inputs = np.stack(list(features(channels, self.n_scales))).reshape(-1, channels[0].size)
        return smoothed(logits(self.weights, inputs.T).T.reshape(-1, *channels.shape[1:]), 0.7)

    def scores(self, scene: Scene) -> Iterator[Tile]:
        """The scores of each tile."""

        def work(tile: Box) -> Tile:
            box = tile.grown(_REACH).within(scene.box.grown(MARGIN))
            return Tile(tile, box, self.of(scene.read(box)))

        return by_tiles(work, scene, _TILE // (1 + (len(scene.planes) > 4)))


def n_inputs(n_channels: int, n_scales: int) -> int:
    """How many planes `features` gives."""
    return n_channels * (1 + 5 * n_scales)


def features(channels: Floats, n_scales: int) -> Iterator[Floats]:
    """Each channel; and at each scale its mean, slope, Laplacian, saddle and amount of fine detail."""
    level, blurred = channels, 0.0
    yield from smoothed(channels, 1.2)
    for sigma in SIGMAS[:n_scales]:
        level = smoothed(level, (sigma**2 - blurred**2) ** 0.5)
        if not blurred:
            detail = abs(channels - level)
        detail, blurred = smoothed(detail, 0.87 * sigma), sigma
        down, across = np.gradient(level * np.float32(sigma), axis=(1, 2))
        yy, xy = np.gradient(down * np.float32(sigma), axis=(1, 2))
        xx = np.gradient(across * np.float32(sigma), axis=2)
        for planes in (
            level,
            np.sqrt(down**2 + across**2),
            xx + yy,
            np.sqrt((xx - yy) ** 2 + 4 * xy**2),
            detail,
        ):
            yield from planes


def _rows(block: Sheet, n_scales: int, rng: np.random.Generator) -> tuple[Floats, Bytes]:
    labels = (_spread(block) if n_scales else _cores(block.labels)).ravel()
    own = [np.flatnonzero(labels == label) for label in np.unique(labels[labels > 0])]
    places = np.concatenate([rng.permutation(some)[: int(np.sqrt(_MOST_ROWS * len(some)))] for some in own])
    return np.column_stack([plane.ravel()[places] for plane in features(block.channels, n_scales)]), labels[
        places
    ]


def _cores(labels: Bytes) -> Bytes:
    """The labels without the pixels beside another class, whose tones are mixed, if any others are left."""
    from scipy.ndimage import maximum_filter

    # Negated bytes reverse the order of the labels, and leave 0 the lowest.
    pure = (maximum_filter(labels, 5) == labels) & (maximum_filter(-labels, 5) == -labels)
    return np.asarray(labels * (pure | ~np.isin(labels, labels[pure])))


def _spread(block: Sheet) -> Bytes:
    """The strokes, widened as far as the edges round them."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    values = smoothed(block.channels, 1.5)
    slope = np.square(np.gradient(values, axis=(1, 2))).sum(axis=(0, 1))
    distances, nearest = ndimage.distance_transform_edt(block.labels == 0, return_indices=True)
    near, size = block.inside & (distances <= _MOST_SPREAD), int(block.labels.max()) + 1
    basins = watershed(
        slope, ndimage.label(slope < np.quantile(slope[block.inside], _SMOOTH_SHARE))[0], mask=near
    )
    votes = np.bincount((basins * size + block.labels).ravel(), minlength=(basins.max() + 1) * size).reshape(
        -1, size
    )
    most = votes[:, 1:].max(axis=1)
    claimed = (most >= 0.9 * votes[:, 1:].sum(axis=1)) & (most >= np.minimum(8, votes.sum(axis=1) / 4))
    claims, labels = (claimed * (votes[:, 1:].argmax(axis=1) + 1))[basins], block.labels[tuple(nearest)]
    for label in np.unique(labels):  # a speck too small for a basin of its own is left out by its tone
        low, high = np.quantile(values[:, block.labels == label], [0.01, 0.99], axis=1)[..., None, None]
        claims[(labels == label) & ((values < low) | (values > high)).any(axis=0)] = 0
    return np.asarray(labels * (((claims == labels) & (basins > 0)) | (distances == 0)))
