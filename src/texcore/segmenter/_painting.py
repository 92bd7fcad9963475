"""Scores for every pixel of an image, tile by tile."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from texcore._batch import in_order
from texcore._core.arrays import Array, Floats
from texcore.segmenter._boundaries import Calibration, Students
from texcore.segmenter._cells import CELL
from texcore.segmenter._maps import doubled, one_hot
from texcore.segmenter._pieces import Cells, Discriminant, relaxed
from texcore.segmenter._scene import Box, Scene
from texcore.segmenter._sheet import WHOLE_PIXELS, Sheet

_TILE = 1024
_REACH = 128  # pixels; from further away, less arrives than could move a boundary
_ENLARGED_SIDE = 512
_FEWEST_CELLS = 8


class Tile(NamedTuple):
    """A part of an image, a larger box about it, and the scores of that box."""

    box: Box
    outer: Box
    scores: Floats


def by_tiles(work: Callable[[Box], Tile], scene: Scene, side: int) -> Iterator[Tile]:
    """Do the work on each tile, on as many threads as pays."""
    boxes = scene.tiles(side)
    return chain.from_iterable(in_order(work, boxes, len(boxes)))


class Painter(Protocol):
    """Gives the scores of the `classes` in any part of an image, at one for every `step` pixels."""

    @property
    def step(self) -> int: ...
    @property
    def classes(self) -> Array: ...
    def scores(self, scene: Scene) -> Iterator[Tile]:
        """The scores of each tile."""


class RegionPainter(NamedTuple):
    """A classifier of cells and of boundaries, fitted to the labelled pieces of one image's sheet."""

    mixing: Floats
    classes: Array
    discriminant: Discriminant
    owners: Array  # for each of the discriminant's scores, the index into `classes`
    students: Students
    calibration: Calibration
    sheet_scores: Floats
    step: int = 2

    @classmethod
    def fit(
        cls, mixing: Floats, planes: Floats, cells: Cells, pieces: Array, labels: Array
    ) -> "RegionPainter":
        """`labels` holds the class of each piece."""
        classes, owners = np.unique(labels, return_inverse=True)
        discriminant = Discriminant.fit(cells, one_hot(pieces, len(labels)))
        given = one_hot(np.where(pieces < 0, -1, owners[pieces]), len(classes))
        shares = _shares(discriminant.scores(cells.features), owners)
        if (shares * given).sum(axis=(1, 2)).min() < _FEWEST_CELLS:  # a class would be lost
            shares = np.where(cells.valid, given, shares)
        students = Students.fit(planes, shares * cells.valid)
        features = students.features(planes)
        calibration = Calibration.fit(features, shares, cells.valid)
        return cls(
            mixing,
            classes,
            discriminant,
            owners,
            students,
            calibration,
            calibration.scores(features, shares, cells.valid),
        )

    def scores(self, scene: Scene) -> Iterator[Tile]:
        """The scores of each tile."""
        if scene.planes[0].size <= WHOLE_PIXELS:
            return iter([Tile(scene.box, scene.box.rounded(2 * CELL), self.sheet_scores)])

        def work(tile: Box) -> Tile:
            box = tile.grown(_REACH).within(scene.box)
            planes, cells = Sheet.of(scene, box).analysed(self.mixing)
            shares = _shares(self.discriminant.scores(cells.features), self.owners)
            scores = self.calibration.scores(self.students.features(planes), shares, cells.valid)
            return Tile(tile, box.rounded(2 * CELL), scores)

        return by_tiles(work, scene, _TILE)


def _shares(scores: Floats, owners: Array) -> Floats:
    """A class scores as the best of its pieces."""
    return relaxed(np.array([scores[owners == index].max(axis=0) for index in range(owners.max() + 1)]))


def full_size(painter: Painter, scene: Scene, shrink: int, whole: Box) -> Iterator[tuple[Box, Floats]]:
    """The scores of a scene that is `shrink` times smaller than the `whole` image, enlarged part by part."""
    factor = shrink * painter.step
    for tile, box, scores in painter.scores(scene):
        held = Box(*(number // painter.step for number in box))
        for part in Box(*(shrink * number for number in tile)).within(whole).tiles(_ENLARGED_SIDE):
            source = Box(*(number // factor for number in part.rounded(factor))).grown(1).within(held)
            large = doubled(scores[:, *source.slices(held)], factor.bit_length() - 1)
            yield part, large[:, *part.slices(Box(*(factor * number for number in source)))]
