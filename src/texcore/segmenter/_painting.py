"""Scores for every pixel of an image, tile by tile."""

from collections.abc import Iterator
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
_OWN_PIECE = 4


class Painter(Protocol):
    """Gives the scores of the `classes` in any part of an image, at one for every `step` pixels."""

    @property
    def step(self) -> int: ...
    @property
    def classes(self) -> Array: ...
    def scores(self, scene: Scene) -> Iterator[tuple[Box, Box, Floats]]:
        """Each tile, the larger box that its scores cover, and those scores."""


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
        shares = _shares(discriminant.scores(cells.features), owners, _OWN_PIECE * given)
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

    def scores(self, scene: Scene) -> Iterator[tuple[Box, Box, Floats]]:
        """Each tile, the larger box that its scores cover, and those scores."""
        if scene.planes[0].size <= WHOLE_PIXELS:
            yield scene.box, scene.box.rounded(2 * CELL), self.sheet_scores
            return

        def work(tile: Box) -> tuple[Box, Box, Floats]:
            box = tile.grown(_REACH).within(scene.box)
            planes, cells = Sheet.of(scene, box).analysed(self.mixing)
            shares = _shares(self.discriminant.scores(cells.features), self.owners, 0)
            scores = self.calibration.scores(self.students.features(planes), shares, cells.valid)
            return tile, box.rounded(2 * CELL), scores

        tiles = scene.tiles(_TILE)
        for results in in_order(work, tiles, len(tiles)):
            yield from results


def _shares(scores: Floats, owners: Array, bonus: Floats | int) -> Floats:
    """A class scores as the best of its pieces."""
    return relaxed(
        np.array([scores[owners == index].max(axis=0) for index in range(owners.max() + 1)]) + bonus
    )


def full_size(painter: Painter, scene: Scene, shrink: int, whole: Box) -> Iterator[tuple[Box, Floats]]:
    """The scores of a scene that is `shrink` times smaller than the `whole` image, enlarged part by part."""
    factor = shrink * painter.step
    for tile, box, scores in painter.scores(scene):
        held = Box(*(number // painter.step for number in box))
        for part in Box(*(shrink * number for number in tile)).within(whole).tiles(_ENLARGED_SIDE):
            source = Box(*(number // factor for number in part.rounded(factor))).grown(1).within(held)
            large = doubled(scores[:, *source.index(held)], factor.bit_length() - 1)
            yield part, large[:, *part.index(Box(*(factor * number for number in source)))]
