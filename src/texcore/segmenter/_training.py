"""Learning from labelled images: the exposure that they share, the blocks to learn on, and the model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texcore._batch import Job, Source
from texcore._core.arrays import Array, Bytes, Doubles
from texcore._core.errors import naming
from texcore.segmenter._detail import are_full, is_broad
from texcore.segmenter._exposure import Exposure
from texcore.segmenter._labels import Colour, LabelReader
from texcore.segmenter._maps import class_counts
from texcore.segmenter._merging import MOST_CLASSES
from texcore.segmenter._pixels import Network
from texcore.segmenter._scene import Box, Scene, pooled
from texcore.segmenter._sheet import BLOCK, MARGIN, MOST_BLOCKS, WHOLE_PIXELS, Sheet, natural_shrink
from texcore.segmenter._strokes import PixelClassifier
from texcore.segmenter._textures import References

_FINE_BLOCKS = 128
_SAMPLE = 3000  # values of each class


class Model(NamedTuple):
    """All that `fit` learns."""

    classes: Array
    colours: list[Colour]
    exposure: Exposure
    shrink: int
    core: References | Network | PixelClassifier


class _Survey(NamedTuple):
    """One image's exposure, and a sample of the stored values of each label; under 0, of the whole image."""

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
        self.classes = np.array(sorted({label for survey in self._surveys for label in survey.values} - {0}))
        _check_count(len(self.classes))
        self.colours = self._reader.colours
        self.shrink = min(survey.shrink for survey in self._surveys)
        own = [(survey.means, survey.gains) for survey in self._surveys]
        means, gains = np.median(own, axis=0)
        # Images of different mixtures under one exposure must not each be standardised.
        spread = np.sqrt(np.mean([(mean - means) ** 2 + gain**-2.0 for mean, gain in own], axis=0))
        self._exposures = min(own, [(means, 1 / spread)] * len(own), key=self._confusion)
        means, gains = np.median(self._exposures, axis=0)
        self.exposure = Exposure.fit(
            means, gains, self._samples(self._exposures, [0, *self.classes.tolist()])
        )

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
        sample = scene.sample()
        values[0] = sample[:, :: sample.shape[1] * len(self._pairs) // _SAMPLE + 1].T.astype(np.float64)
        return _Survey(scene.means, scene.gains, values, natural_shrink(scene))

    def _samples(self, exposures: list[tuple[Doubles, Doubles]], labels: list[int]) -> list[Doubles]:
        pairs = list(zip(self._surveys, exposures, strict=True))
        return [
            np.vstack(
                [(one.values[label] - means) * gains for one, (means, gains) in pairs if label in one.values]
            ).clip(-30, 30)
            for label in labels
        ]

    def _confusion(self, exposures: list[tuple[Doubles, Doubles]]) -> float:
        """The share of the variance that lies within classes."""
        samples = self._samples(exposures, self.classes.tolist())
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
        kept: list[tuple[Sheet, Array, int]] = []
        for index, (scene, labels) in enumerate(self._scenes(shrink)):
            boxes = [box for box in scene.box.tiles(BLOCK) if labels[box.slices()].any()]
            contents = [class_counts(labels[box.slices()], len(self.classes)) for box in boxes]
            for k in _varied(contents, [0] * len(boxes), count):
                kept.append(
                    (_labelled(Sheet.block(scene, boxes[k]), labels, boxes[k], MARGIN), contents[k], index)
                )
            kept = [kept[k] for k in _varied([one[1] for one in kept], [one[2] for one in kept], count)]
        return [block for block, _, _ in kept]


def _check_count(count: int) -> None:
    if count < 2:
        raise ValueError(
            f"the labels hold {('no class', 'only one class')[count]}; label at least two, the "
            "background too. 0 marks unlabelled pixels, so add 1 to a mask of 0 and 1"
        )
    if count > MOST_CLASSES:
        raise ValueError(
            f"the labels hold {count:,} classes, over the limit of {MOST_CLASSES}; give each kind of "
            "texture one number, and do not interpolate labels or save them as JPEG"
        )


def _labelled(sheet: Sheet, labels: Bytes, box: Box, margin: int) -> Sheet:
    outer = Box(box.top - margin, box.left - margin, *sheet.labels.shape)
    sheet.labels[box.slices(outer)] = labels[box.slices()]
    return sheet


def _varied(contents: list[Array], origins: list[int], count: int) -> list[int]:
    """Greedily, the blocks that add most to the classes, and images, that have least so far."""
    if len(contents) <= count:
        return list(range(len(contents)))
    amounts = np.array(contents, float)
    chosen: list[int] = []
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
    """Regions of texture if they explain the labels, and otherwise a classifier of pixels."""
    n_classes, known = len(examples.classes), (examples.classes, examples.colours, examples.exposure)
    if detail != "fine":
        sheet = examples.sheet(shrink or examples.shrink)
        references, painter = References.fit(sheet, n_classes, seed)
        if detail == "broad" or is_broad(sheet, painter, n_classes, seed):
            return Model(*known, shrink or examples.shrink, references)
    blocks = examples.blocks(shrink or 1, _FINE_BLOCKS)
    if are_full(blocks):
        return Model(*known, shrink or 1, Network.fit(blocks, n_classes, seed, progress))
    return Model(*known, shrink or 1, PixelClassifier.fit(blocks, n_classes, seed))
