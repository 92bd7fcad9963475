"""Telling from the labels whether the classes are broad regions of texture, or fine structure."""

from collections.abc import Sequence

import numpy as np

from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore.segmenter._maps import best, doubled, smoothed
from texcore.segmenter._painting import RegionPainter
from texcore.segmenter._sheet import Sheet
from texcore.segmenter._strokes import PixelClassifier
from texcore.segmenter._textures import References

_LEAST_MEAN_OVERLAP, _LEAST_OVERLAP = 0.75, 0.5
_SURE_OVERLAP = 0.9
_LEAST_PLAIN, _MOST_STRAYS = 0.6, 0.01
_SQUARE = 160  # pixels; full labels are held out in a chequerboard
_STROKE_MARGIN = 0.1  # people add strokes where a model fails, so those flatter the other
_NETWORK_LEAD = 0.12  # about what the network, which is slow to try, gains over the perceptron


def are_full(blocks: Sequence[Sheet]) -> bool:
    """Whether labels cover much, or mostly end at other labels, and so show where the boundaries run."""
    labelled = area = touching = loose = np.intp(0)
    for _, inside, labels in blocks:
        labelled, area = labelled + np.count_nonzero(labels), area + np.count_nonzero(inside)
        for view, counted in (labels, inside), (labels.T, inside.T):
            changes = (view[1:] != view[:-1]) & counted[1:] & counted[:-1]
            both = np.count_nonzero(changes & (view[1:] > 0) & (view[:-1] > 0))
            touching, loose = touching + both, loose + np.count_nonzero(changes) - both
    return bool(labelled > area / 3 or touching > loose)


def is_broad(sheet: Sheet, painter: RegionPainter, n_classes: int, seed: int) -> bool:
    """Whether regions reproduce the labels, and predict held-out ones better than a classifier of pixels."""
    found, full = _painted(painter), are_full([sheet])
    overlaps = _overlaps(found, sheet.labels)
    if overlaps.mean() < _LEAST_MEAN_OVERLAP or overlaps.min() < _LEAST_OVERLAP:
        return False
    if not full and _has_strays(sheet, found):
        return False
    folds = _folds(sheet.labels, full)
    if 2 * len(np.unique(sheet.labels[folds > 0])) <= n_classes:
        return True
    halves, held = (
        [sheet._replace(labels=sheet.labels * (folds != fold)) for fold in (1, 2)],
        sheet.labels * (folds > 0),
    )
    broad = _overlaps(
        np.where(folds == 1, *(_painted(References.fit(half, n_classes, seed)[1]) for half in halves)), held
    )
    if broad.mean() > _SURE_OVERLAP:
        return True
    guesses = (best(PixelClassifier.fit([half], n_classes, seed).of(sheet.channels)) + 1 for half in halves)
    fine = _overlaps(np.where(folds == 1, *guesses), held).mean()
    return bool(broad.mean() > fine + (_NETWORK_LEAD if full else -_STROKE_MARGIN))


def _painted(painter: RegionPainter) -> Bytes:
    return np.asarray(painter.classes.astype(np.uint8)[best(doubled(painter.sheet_scores))] + 1)


def _overlaps(found: Array, labels: Bytes) -> Doubles:
    """The intersection over union of each class, on the labelled pixels."""
    guesses, truths = found[labels > 0], labels[labels > 0]
    pairs = ((guesses == label, truths == label) for label in np.unique(truths))
    return np.array([np.count_nonzero(a & b) / np.count_nonzero(a | b) for a, b in pairs])


def _folds(labels: Bytes, full: bool) -> Bytes:
    """1 and 2 on the halves of each class's labels, and 0 on a class that has too few to halve."""
    from scipy.ndimage import label as numbered

    folds = np.zeros_like(labels)
    rows, columns = np.ogrid[: len(labels), : labels.shape[1]]
    side = min(_SQUARE, max(labels.shape) // 3)
    for label in np.unique(labels[labels > 0]):
        own = labels == label
        if full:
            halves = (rows // side + columns // side)[own] % 2
        else:
            strokes = numbered(own, np.ones((3, 3)))[0][own]
            halves = np.bincount(strokes).argsort(kind="stable").argsort()[strokes] % 2 * (strokes.max() > 2)
        if 0.1 < halves.mean() < 0.9:
            folds[own] = 1 + halves
    return folds


def _has_strays(sheet: Sheet, found: Bytes) -> bool:
    """Whether the classes are plain tones or colours, and the regions hold patches of the wrong one."""
    values, counted = smoothed(sheet.channels, 1.5), sheet.inside[::4, ::4]
    sample, regions = values[:, ::4, ::4][:, counted].T, found[::4, ::4][counted]
    distances = np.full((found.max() + 1, len(regions)), np.inf)
    for label in np.unique(found):
        own: Floats = values[:, sheet.labels == label].T
        middle = np.median(own, axis=0)
        deviations = 1.5 * np.median(abs(own - middle), axis=0) + 0.02
        distances[label] = np.square((sample - middle) / deviations).mean(axis=1)
    nearest, second = np.sort(distances, axis=0)[:2]
    plain = (nearest < 9) & (second > 16)
    strays = plain & (distances.argmin(axis=0) != regions)
    return bool(plain.sum() > _LEAST_PLAIN * len(plain) and strays.sum() > _MOST_STRAYS * len(plain))
