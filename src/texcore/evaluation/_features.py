"""Extraction for experiments: each image is decoded once, and described once by each descriptor."""

import hashlib
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TypeAlias

import numpy as np

from texcore._batch import extract_rows, in_order
from texcore._core.arrays import Array, Doubles
from texcore._core.errors import naming
from texcore.datasets import Dataset, Memory, greyed
from texcore.descriptor import Descriptor
from texcore.evaluation._methods import Candidate
from texcore.recognizer import frame_vector, join_frames
from texcore.repeats import seeded_features

#: Hears the label of the descriptor at work, and the share of the experiment that is done.
Progress: TypeAlias = Callable[[str, float], None]


class FeatureCache:
    """Decoded images and their features. Give one as `cache=` to several protocols, and they share both.

    It recognises images by the Dataset that they came from, through any `subset`, and a descriptor by its
    spec or, for a function or a Descriptor, by its identity. Up to 512 MB of decoded images are kept.

    Examples
    --------
    >>> from texcore import datasets, evaluation
    >>> data, cache = datasets.load("demo").subset(["cord", "sand"], scale=[6, 2]), FeatureCache()
    >>> accuracy = evaluation.scale_invariance(data, "lbp", cache=cache)
    >>> ranks = evaluation.rank_measures(data, "lbp", cache=cache)  # extracts nothing
    """

    def __init__(self) -> None:
        self._memories: dict[Hashable, Memory] = {}
        self._digests: dict[Hashable, dict[int, bytes | None]] = {}
        self._shelves: dict[Hashable, _Shelf] = {}

    def _memory(self, data: Dataset, *, grey: bool = False) -> Memory:
        make = data.images.make
        return self._memories.setdefault(
            (make, grey), Memory((lambda key: greyed(make(key))) if grey else make)
        )

    def _pictures(self, data: Dataset, images: Array) -> Array:
        """A number for each of these images, which equal pictures share."""
        memory, keys = self._memory(data), data.images.keys[images].tolist()
        digests = self._digests.setdefault(memory, {})
        unseen = [key for key in keys if key not in digests]
        found = chain.from_iterable(in_order(lambda key: _digest(memory(key)), unseen, len(unseen)))
        digests.update(zip(unseen, found, strict=True))
        numbers: dict[bytes | int, int] = {}
        return np.array([numbers.setdefault(digests[key] or key, len(numbers)) for key in keys])


def _digest(image: Array) -> bytes | None:
    """The same for the same pixel values, whatever their type, depth or mask, and for grey stored as RGB.

    A picture of one colour has none: blank tiles are equal without showing one specimen.
    """
    pixels = np.atleast_3d(np.asarray(image))
    if not pixels.size or all((part == pixels[0, 0]).all() for part in (pixels[:1], pixels)):
        return None
    if (pixels[:1] == pixels[:1, :, :1]).all() and (pixels == pixels[:, :, :1]).all():
        pixels = pixels[:, :, :1]
    if pixels.dtype != np.uint8 and pixels.dtype.kind in "uifb":
        pixels = _as_bytes(pixels)
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.digest()


def _as_bytes(pixels: Array) -> Array:
    """The 8-bit picture that was converted to these pixels, or else the pixels as float64."""

    def narrowed(part: Array, step: float) -> Array | None:
        with np.errstate(invalid="ignore", over="ignore"):
            levels = part / step
            narrow = np.rint(levels).astype(np.uint8)
        return narrow if np.abs(levels - narrow).max() < 1e-4 else None

    for step in (257, 256, 1, 1 / 255):  # the first row rules most out
        if narrowed(pixels[:1], step) is not None and (narrow := narrowed(pixels, step)) is not None:
            return narrow
    return pixels.astype(np.float64)


@dataclass
class _Shelf:
    """The `(seeds, features)` rows that one descriptor gave after one fit, by image."""

    owner: object  # held, so that no other object can take its id
    descriptor: Descriptor
    rows: dict[int, Doubles] = field(default_factory=dict)
    seconds: float = 0.0


@dataclass(frozen=True)
class Features:
    """Extracted features, with the descriptor that made them. A join has a shelf for each part."""

    descriptor: Descriptor
    shelves: list[_Shelf]
    keys: Array

    def rows(self, images: Array, run: int = 0) -> Doubles:
        """The rows of these images, under the seed numbered `run`."""
        return np.array(self.each(images, run))

    def each(self, images: Array, run: int = 0) -> list[Doubles]:
        """The same rows as a list, which copies none."""
        keys = self.keys[images].tolist()
        if len(self.shelves) > 1:
            return [
                join_frames(self.descriptor, [shelf.rows[key][run] for shelf in self.shelves]) for key in keys
            ]
        return [self.shelves[0].rows[key][run] for key in keys]


class Extractor:
    """One descriptor's features of one data set, with the time that they took."""

    def __init__(
        self,
        data: Dataset,
        candidate: Candidate,
        shelves: dict[Hashable, _Shelf],
        memory: Memory,
        report: Callable[[float], None],
    ) -> None:
        self._memory, self._images = memory, data.images.through(memory)
        self.data, self.candidate, self._shelves, self._report = data, candidate, shelves, report
        self.length, self._seconds_per_image = 0, 0.0
        self._done, self._span = 0.0, 1.0

    @property
    def summary(self) -> tuple[str, str, int, float]:
        """The label, the spec, the number of features and the CPU seconds for an image."""
        return self.candidate.label, self.candidate.descriptor.spec, self.length, self._seconds_per_image

    @contextmanager
    def step(self, share: float) -> Iterator[None]:
        """A block that is this share of the enclosing one's work."""
        start, outer = self._done, self._span
        self._span *= share
        yield
        self._done, self._span = start + self._span, outer
        self._report(self._done)

    def advance(self, share: float) -> None:
        """Report that this much more of the present step is done."""
        self._done += share * self._span
        self._report(self._done)

    def features(self, images: Array, fitted: Array | None = None) -> Features:
        """Describe these images. A descriptor that learns its features does so on `fitted` alone."""
        parts, shelves = self.candidate.parts, []
        for row in parts or [self.candidate]:
            with self.step(1 / max(len(parts), 1)), naming(row.label):
                shelves.append(self._filled(row, images, fitted))
        features = Features(
            self.candidate.descriptor if parts else shelves[0].descriptor, shelves, self._images.keys
        )
        self.length = features.rows(images[:1]).shape[1]
        self._seconds_per_image = sum(shelf.seconds / len(shelf.rows) for shelf in shelves)
        return features

    def _filled(self, row: Candidate, images: Array, fitted: Array | None) -> _Shelf:
        keys, training = self._images.keys, fitted if row.learns_features else None
        identity = row.given if isinstance(row.given, str) else id(row.given)
        key = (
            self._memory,
            identity,
            row.seeds,
            row.framed,
            None if training is None else keys[training].tobytes(),
        )
        shelf = self._shelves.setdefault(key, _Shelf(row.given, row.descriptor))
        missing = images[[key not in shelf.rows for key in keys[images].tolist()]]
        if not len(missing):
            return shelf
        start, done, wanted = time.process_time() - self._memory.seconds, 0, self._images[missing]

        def count(more: int) -> None:
            nonlocal done
            done += more
            self._report(self._done + self._span * min(done / len(missing), 1))

        if row.seeds > 1:
            first = row.descriptor.options.get("seed", 0)
            seeds, labels = range(first, first + row.seeds), self.data.labels[training]
            runs = seeded_features(row.descriptor, self._images[training], labels, wanted, seeds, count)
        else:
            if training is not None and not shelf.rows:
                unfitted = row.descriptor.with_options()
                shelf.descriptor = unfitted.fit_features(self._images[training], self.data.labels[training])
            describe = partial(frame_vector, shelf.descriptor) if row.framed else shelf.descriptor
            runs = [extract_rows(describe, wanted, count)]
        shelf.seconds += max(time.process_time() - self._memory.seconds - start, 0)
        by_image = np.stack(runs, axis=1) if len(runs) > 1 else runs[0][:, None]
        shelf.rows.update(zip(keys[missing].tolist(), by_image, strict=True))
        return shelf
