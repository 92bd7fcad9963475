"""Learning from labelled images: which exposure they share, and whether their structure is broad or fine."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texcore._batch import Job, Source
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.errors import naming
from texcore.segmenter._exposure import Exposure
from texcore.segmenter._labels import Colour, LabelReader
from texcore.segmenter._maps import best, doubled, smoothed
from texcore.segmenter._merging import MOST_CLASSES
from texcore.segmenter._pixels import Network, Schedule
from texcore.segmenter._scene import Box, Scene, pooled
from texcore.segmenter._sheet import BLOCK, MARGIN, MOST_BLOCKS, WHOLE_PIXELS, Sheet, natural_shrink
from texcore.segmenter._textures import References

FULL_LABELS = Schedule(depth=5, side=96, n_crops=4, n_steps=700)
STROKES = Schedule(depth=3, side=32, n_crops=12, n_steps=400)
_NETWORK_BLOCKS = 128
_SAMPLE = 3000  # values of each class
_LEAST_OVERLAP = 0.85
_MOST_STRAYS = 0.015


class Model(NamedTuple):
    """All that `fit` learns."""

    classes: Array
    colours: list[Colour]
    exposure: Exposure
    shrink: int
    core: References | Network


class _Survey(NamedTuple):
    """One image's exposure, and a sample of the stored values of each label."""

    means: Doubles
    gains: Doubles
    values: dict[int, Doubles]
    shrink: int


class Examples:
    """Images and their labels, which are read again whenever they are needed."""

    def __init__(self, jobs: Sequence[Job], labels: Sequence[Source]) -> None:
        self._pairs, self._reader = list(zip(jobs, labels, strict=True)), LabelReader()
        self._surveys: list[_Survey] = []
        for job, source in self._pairs:
            with naming(job.name):
                self._surveys.append(self._survey(*self._read(job, source)))
        self.classes = np.array(sorted({label for survey in self._surveys for label in survey.values}))
        _check_count(len(self.classes))
        self.colours = self._reader.colours
        self.shrink = min(survey.shrink for survey in self._surveys)
        own = [(survey.means, survey.gains) for survey in self._surveys]
        means, gains = np.median(own, axis=0)
        # Images of different mixtures under one exposure must not each be standardised.
        spread = np.sqrt(np.mean([(mean - means) ** 2 + gain**-2.0 for mean, gain in own], axis=0))
        self._exposures = min(own, [(means, 1 / spread)] * len(own), key=self._confusion)
        means, gains = np.median(self._exposures, axis=0)
        self.exposure = Exposure.fit(means, gains, self._samples(self._exposures))

    def _read(self, job: Job, source: Source) -> tuple[Scene, Array]:
        image, mask = job.read()
        scene = Scene(image, mask)
        labels = self._reader.read(source, np.asanyarray(image))
        return scene, labels if scene.inside is None else labels * scene.inside

    def _survey(self, scene: Scene, labels: Array) -> _Survey:
        if self._surveys and len(scene.planes) != len(self._surveys[0].means):
            raise ValueError(
                f"image has {len(scene.planes)} channel(s), but the first has {len(self._surveys[0].means)}; "
                "give them all the same"
            )
        present, flat, values = (
            np.unique(labels[labels > 0]).tolist(),
            scene.planes.reshape(len(scene.planes), -1),
            {},
        )
        _check_count(max(len(present), 2))
        for label in present:
            places = np.flatnonzero(labels == label)
            values[label] = flat[:, places[:: len(places) * len(self._pairs) // _SAMPLE + 1]].T.astype(
                np.float64
            )
        return _Survey(scene.means, scene.gains, values, natural_shrink(scene))

    def _samples(self, exposures: list[tuple[Doubles, Doubles]]) -> list[Doubles]:
        pairs = list(zip(self._surveys, exposures, strict=True))
        return [
            np.vstack(
                [(one.values[label] - means) * gains for one, (means, gains) in pairs if label in one.values]
            ).clip(-30, 30)
            for label in self.classes.tolist()
        ]

    def _confusion(self, exposures: list[tuple[Doubles, Doubles]]) -> float:
        """The share of the variance that lies within classes."""
        samples = self._samples(exposures)
        within = np.mean([values.var(axis=0) for values in samples], axis=0) + 1e-9
        return float(np.mean(within / (within + np.var([values.mean(axis=0) for values in samples], axis=0))))

    def _scenes(self, shrink: int) -> Iterator[tuple[Scene, Bytes]]:
        """Each image, and its labels as class indices from 1."""
        for pair, exposure in zip(self._pairs, self._exposures, strict=True):
            scene, labels = self._read(*pair)
            scene.means, scene.gains = exposure
            indices = np.zeros(labels.shape, np.uint8)
            for index, label in enumerate(self.classes.tolist(), 1):
                indices[labels == label] = index
            yield scene.shrunk(shrink), indices if shrink == 1 else pooled(indices, shrink)

    def sheet(self, shrink: int) -> Sheet:
        """The one image, or the blocks that show each class best."""
        if len(self._pairs) == 1:
            scene, labels = next(self._scenes(shrink))
            if labels.size <= WHOLE_PIXELS:
                return _labelled(Sheet.of(scene, scene.box), labels, scene.box, 0)
        return Sheet.joined(self.blocks(shrink, max(MOST_BLOCKS, len(self.classes))))

    def blocks(self, shrink: int, count: int) -> list[Sheet]:
        """At most `count` labelled blocks, with every class in them, from as many images as can be."""
        blocks, contents, origins = [], [], []
        for index, (scene, labels) in enumerate(self._scenes(shrink)):
            boxes = [box for box in scene.box.tiles(BLOCK) if labels[box.index()].any()]
            found = [
                np.bincount(labels[box.index()].ravel(), minlength=len(self.classes) + 1)[1:] for box in boxes
            ]
            for k in _varied(found, [0] * len(found), count):
                blocks.append(_labelled(Sheet.block(scene, boxes[k]), labels, boxes[k], MARGIN))
                contents.append(found[k])
                origins.append(index)
            if len(blocks) > count:
                kept = _varied(contents, origins, count)
                blocks, contents, origins = (
                    [items[k] for k in kept] for items in (blocks, contents, origins)
                )
        return blocks


def _check_count(count: int) -> None:
    if count < 2:
        raise ValueError(
            f"the labels hold {('no class', 'only one class')[count]}; label at least two, the background too. "
            "0 marks unlabelled pixels, so add 1 to a mask of 0 and 1"
        )
    if count > MOST_CLASSES:
        raise ValueError(
            f"the labels hold {count:,} classes, over the limit of {MOST_CLASSES}; give each kind of texture one "
            "number, and do not interpolate labels or save them as JPEG"
        )


def _labelled(sheet: Sheet, labels: Bytes, box: Box, margin: int) -> Sheet:
    outer = Box(box.top - margin, box.left - margin, *sheet.labels.shape)
    sheet.labels[box.index(outer)] = labels[box.index()]
    return sheet


def _varied(contents: list[Array], origins: list[int], count: int) -> list[int]:
    """Greedily, the blocks that add most to the classes, and images, that have least so far."""
    if len(contents) <= count:
        return list(range(len(contents)))
    amounts, chosen = np.array(contents, float), []
    have, used = np.full(amounts.shape[1], 1e-30), np.ones(len(amounts))
    for _ in range(count):
        gains = np.log1p(amounts / have).sum(axis=1) / used
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        have += amounts[chosen[-1]]
        used += 0.2 * np.equal(origins, origins[chosen[-1]])
    return sorted(chosen)


def learn(
    examples: Examples, detail: str, shrink: int | None, seed: int, progress: Callable[[float], None]
) -> Model:
    """Regions of texture if they explain the labels, and otherwise a network."""
    n_classes, known = len(examples.classes), (examples.classes, examples.colours, examples.exposure)
    if detail != "fine":
        sheet = examples.sheet(shrink or examples.shrink)
        references, painter = References.fit(sheet, n_classes, seed)
        found = (painter.classes[best(doubled(painter.sheet_scores))] + 1).astype(np.uint8)
        if detail == "broad" or _is_broad(sheet, found, n_classes):
            return Model(*known, shrink or examples.shrink, references)
    blocks = examples.blocks(shrink or 1, _NETWORK_BLOCKS)
    schedule = FULL_LABELS if _show_boundaries(blocks) else STROKES
    return Model(*known, shrink or 1, Network.fit(blocks, n_classes, schedule, seed, progress))


def _show_boundaries(blocks: Sequence[Sheet]) -> bool:
    """Whether labels mostly end at other labels, or are so many that they must."""
    labelled = sum(np.count_nonzero(block.labels) for block in blocks)
    return bool(labelled > 0.25 * sum(np.count_nonzero(block.inside) for block in blocks))


def _is_broad(sheet: Sheet, found: Bytes, n_classes: int) -> bool:
    """Whether the regions `found` agree with the labels, and leave no small patches of one class in another."""
    marked = sheet.labels > 0
    table = np.bincount(
        sheet.labels[marked] * np.intp(n_classes + 1) + found[marked], minlength=(n_classes + 1) ** 2
    )
    table = table.reshape(n_classes + 1, -1)[1:, 1:]
    overlaps = table.diagonal() / np.maximum(table.sum(axis=0) + table.sum(axis=1) - table.diagonal(), 1)
    if overlaps.mean() < _LEAST_OVERLAP or overlaps.min() < 0.6:
        return False
    return _show_boundaries([sheet]) or _strays(sheet, found, n_classes) < _MOST_STRAYS


def _strays(sheet: Sheet, found: Bytes, n_classes: int) -> float:
    """The share of pixels whose brightness or colour is unlike their region's strokes, and just like another's."""
    values = smoothed(sheet.channels, 1.5)
    sample, distances = values[:, ::4, ::4][:, sheet.inside[::4, ::4]], []
    for label in range(1, n_classes + 1):
        own = values[:, sheet.labels == label]
        distances.append(np.square((sample.T - own.mean(axis=1)) / (own.std(axis=1) + 0.02)).mean(axis=1))
    table = np.array(distances)
    own = np.take_along_axis(table, found[None, ::4, ::4][:, sheet.inside[::4, ::4]] - 1, 0)[0]
    return float(np.mean((own > 36) & (table.min(axis=0) < 4)))
