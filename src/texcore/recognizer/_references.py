"""A Recognizer's references with all that was learned from them, as one value that never changes."""

import copy
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from texcore._algorithms import voting
from texcore._algorithms.surface import CHROMA, N_VIEWS
from texcore._algorithms.surface_distance import VIEW_SEARCH, is_coloured
from texcore._core.arrays import Array, Doubles
from texcore._core.blas import one_blas_thread
from texcore.descriptor import Descriptor
from texcore.recognizer._frames import Frames, best_of_each, surface_columns, surface_index
from texcore.recognizer._joined import Joined, columns_of
from texcore.recognizer._tuning import Tuning, log_probabilities, tune

_DISTANCES_PER_BLOCK, _QUERIES_PER_BLOCK = 2**20, 256
# Past so many references, `add` keeps what was learned until they have grown by this factor.
_ALWAYS_LEARN, _GROWTH = 300, 1.2
_MANY_REFERENCES = 1000  # whose products gain from the threads of BLAS
_THRESHOLD_SAMPLES = 1000
_SHARE_OF_CLASS_GAP = 2 / 3
# A cosine's threshold by the mean distance between classes, and its factor by the share to keep.
_GUESS_BY_GAP, _GUESS_BY_KEEP = ([0, 0.65], [0.14, 0.49]), ([0, 0.5, 0.95, 1], [0, 0.6, 1, 1.3])
_HALF_TRUST = 10  # held-out references


class Answers(NamedTuple):
    """For each query: its class, that class's nearest reference, and the part of the query that matched."""

    classes: Array
    nearest: Array
    distance: Doubles
    margin: Doubles
    zoom: Doubles
    boxes: Array
    class_distances: Doubles


@dataclass(frozen=True, eq=False)
class References:
    descriptor: Descriptor
    features: Doubles
    labels: Array
    sources: Array
    groups: Array  # strings; an empty one is a group of its own
    n_learned: int  # how many of the references the distance was learned from
    known_temperature: float | None = None
    known_tuning: Tuning | None = None

    @classmethod
    def learned(
        cls, descriptor: Descriptor, features: Doubles, labels: Array, sources: Array, groups: Array
    ) -> "References":
        with _blas_for(len(labels)):
            descriptor = copy.copy(descriptor).fit_distance(features, labels)
        references = cls(descriptor, features, labels, sources, groups, len(labels))
        if references.pooled:
            tuning = references.tuning
            descriptor.distance_state = _tuned(descriptor, tuning.size, tuning.weights)
            references = replace(references, known_temperature=tuning.temperature, known_tuning=tuning)
        return references.ready()

    def extended(self, features: Doubles, labels: Array, sources: Array, groups: Array) -> "References":
        old = self.features, self.labels, self.sources, self.groups
        whole = [np.concatenate(pair) for pair in zip(old, (features, labels, sources, groups), strict=True)]
        if not self.pooled or not _ALWAYS_LEARN < len(whole[1]) < _GROWTH * self.n_learned:
            return self.learned(self.descriptor, *whole)
        grown = replace(self, features=whole[0], labels=whole[1], sources=whole[2], groups=whole[3])
        prepared = vars(grown)["prepared"] = np.concatenate([self.prepared, self._prepare(features)])
        changed = np.isin(grown.classes, labels)
        mates = voting.find_mates(grown.codes, lambda some: self._among(prepared[some]), changed)
        kept = np.flatnonzero(~changed[grown.codes[: len(self.labels)]])
        assert self.mates
        mates.indices[kept], mates.weights[kept] = self.mates.indices[kept], self.mates.weights[kept]
        vars(grown)["mates"] = mates
        return grown

    def ready(self) -> "References":
        """Do now what could fail or would slow the first query."""
        _ = self.prepared, self.mates
        return self

    @property
    def pooled(self) -> bool:
        """Whether the classes are learned, and not just named by the nearest reference."""
        return isinstance(self.descriptor, Joined) or self.descriptor.distance is VIEW_SEARCH

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.labels)

    @cached_property
    def codes(self) -> Array:
        return np.searchsorted(self.classes, self.labels)

    @cached_property
    def prepared(self) -> Array:
        return self._prepare(self.features)

    @cached_property
    def mates(self) -> voting.Mates | None:
        return (
            voting.find_mates(self.codes, lambda some: self._among(self.prepared[some]))
            if self.pooled
            else None
        )

    @cached_property
    def tuning(self) -> Tuning:
        if self.known_tuning:
            return self.known_tuning
        descriptor = self.descriptor
        experts = [(descriptor.distance, slice(None))]
        if isinstance(descriptor, Joined):
            experts = list(
                zip(descriptor.experts, columns_of(self.features, len(descriptor.parts)), strict=True)
            )
        with one_blas_thread():
            return tune(experts, self.features, self.codes, self.groups, self.pooled)

    def probabilities(self, class_distances: Doubles) -> Doubles:
        return np.exp(log_probabilities(class_distances, self.known_temperature or self.tuning.temperature))

    def answers(self, frames: Frames) -> Iterator[Answers]:
        """Block by block, so that memory does not grow with queries times references."""
        size = max(1, min(_DISTANCES_PER_BLOCK // len(self.labels), _QUERIES_PER_BLOCK))
        grey = np.zeros(len(frames.rows), bool)
        if self._uses_colour and len(grey):
            grey = ~is_coloured(frames.rows[:, surface_columns(self.descriptor, frames.rows)])
        for start in range(0, len(grey), size):
            images = np.arange(start, min(start + size, len(grey)))
            kinds = [images[~grey[images]], images[grey[images]]]
            with _blas_for(len(self.labels) * self.pooled):
                found = [
                    (self._in_grey if kind else self)._answers(frames, some)
                    for kind, some in enumerate(kinds)
                    if len(some)
                ]
            order = np.argsort(np.concatenate(kinds))
            yield Answers(*(np.concatenate(column)[order] for column in zip(*found, strict=True)))

    def threshold(self, keep: float) -> float:
        # A reference that was given twice would count as its own neighbour, at distance 0.
        distinct = np.array(
            [*{hash(row.tobytes()): index for index, row in enumerate(self.features)}.values()]
        )
        if len(distinct) < 2:
            raise ValueError("a threshold needs two references that differ; add one, or set it yourself")
        if self.pooled:
            return self._cosine_threshold(distinct, keep)
        to_own, to_other = self._to_nearest(distinct)
        limits = []
        if len(to_own := to_own[np.isfinite(to_own)]):
            limits.append(np.quantile(to_own, keep, method="higher"))
        if np.isfinite(to_other).all():
            limits.append(_SHARE_OF_CLASS_GAP * np.quantile(to_other, 1 - keep, method="lower"))
        return float(max(limits))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("prepared", "_in_grey")}

    def _cosine_threshold(self, distinct: Array, keep: float) -> float:
        """From held-out references, since a learned distance brings its own too near; or else a guess."""
        nearest = np.minimum(self.tuning.to_own, self.tuning.to_other)
        gaps = self.tuning.to_other if len(nearest) else self._to_nearest(distinct)[1]
        guess = np.interp(gaps.clip(max=1).mean(), *_GUESS_BY_GAP) * np.interp(keep, *_GUESS_BY_KEEP)
        trust = len(nearest) / (len(nearest) + _HALF_TRUST)
        return float((1 - trust) * guess + (trust * np.quantile(nearest, keep) if trust else 0))

    def _prepare(self, rows: Doubles) -> Array:
        return self.descriptor.distance.prepare(rows, self.descriptor.distance_state or {})

    def _among(self, prepared: Array) -> Doubles:
        return self.descriptor.distance.compare(prepared, prepared)

    def _answers(self, frames: Frames, images: Array) -> Answers:
        rows, places, owners = frames.candidates(images)
        queries = self._prepare(rows)
        apart = self.descriptor.distance.compare(queries, self.prepared)
        to_classes = voting.class_distances(apart, self.codes, self.mates)
        if len(rows) > len(images):
            # Clutter shows in the whole frame's distances, so its cost need say little.
            places[: len(images), 4] = places[: len(images), 4].clip(0.9, 1)
            best = best_of_each(to_classes.min(axis=1) * places[:, 4], owners)
            queries, apart, to_classes, places = queries[best], apart[best], to_classes[best], places[best]
        # Of equally near references the first wins, whatever its label.
        classes = to_classes.argmin(axis=1) if self.pooled else self.codes[apart.argmin(axis=1)]
        own = self.codes == classes[:, None]
        rival = apart.min(axis=1, where=~own, initial=np.inf)
        np.putmask(apart, ~own, np.inf)
        nearest, distance = apart.argmin(axis=1), apart.min(axis=1)
        search = self.descriptor.distance.zoom
        zoom = search(queries, self.prepared[nearest]) if search else np.full(len(images), np.nan)
        return Answers(
            classes, nearest, distance, rival - distance, zoom, places[:, :4].astype(np.intp), to_classes
        )

    def _to_nearest(self, distinct: Array) -> tuple[Doubles, Doubles]:
        """Some references' distances to the nearest other of their class, and of another."""
        chosen = distinct[:: math.ceil(len(distinct) / _THRESHOLD_SAMPLES)]
        to_own, to_other = np.empty((2, len(chosen)))
        size = max(1, _DISTANCES_PER_BLOCK // len(self.labels))
        for start in range(0, len(chosen), size):
            block = slice(start, start + size)
            rows = chosen[block, None]
            apart = self.descriptor.distance.compare(self.prepared[chosen[block]], self.prepared)[:, distinct]
            same = self.codes[distinct] == self.codes[rows]
            to_own[block] = apart.min(axis=1, where=same & (distinct != rows), initial=np.inf)
            to_other[block] = apart.min(axis=1, where=~same, initial=np.inf)
        return to_own, to_other

    @cached_property
    def _uses_colour(self) -> bool:
        if surface_index(self.descriptor) is None:
            return False
        return bool(is_coloured(self.features[:, surface_columns(self.descriptor, self.features)]).any())

    @cached_property
    def _in_grey(self) -> "References":
        """The same references without their colour, for grey queries."""
        features = self.features.copy()
        features[:, surface_columns(self.descriptor, features)] *= np.tile(~CHROMA, N_VIEWS)
        descriptor, state = (
            copy.copy(self.descriptor).fit_distance(features, self.labels),
            self.descriptor.distance_state,
        )
        tuned = {
            key: value
            for key, value in (state or {}).items()
            if key.rpartition(".")[2] in ("size", "weights")
        }
        descriptor.distance_state = {**(descriptor.distance_state or {}), **tuned}
        return replace(self, descriptor=descriptor, features=features)


def _blas_for(n_references: int) -> AbstractContextManager[None]:
    return one_blas_thread() if 0 < n_references < _MANY_REFERENCES else nullcontext()


def _tuned(descriptor: Descriptor, size: float, weights: Doubles) -> dict[str, Array]:
    state = dict(descriptor.distance_state or {})
    state |= {key: np.array(size) for key in state if key.rpartition(".")[2] == "size"}
    return state | ({"weights": weights} if isinstance(descriptor, Joined) else {})
