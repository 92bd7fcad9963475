"""Which images an experiment may compare: its scales, the views that repeat across them, and its groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore.datasets import Dataset
from texcore.datasets._values import Value, listing

MAX_FOLDS = 5

_VIEW_COLUMNS = ("viewpoint", "illumination", "condition", "photograph")


def codes(*columns: Array) -> Array:
    """A number from 0 for each distinct combination of the columns' values."""
    combined = np.zeros(len(columns[0]), int)
    for column in columns:
        pairs = combined * len(column) + np.unique(column, return_inverse=True)[1]
        combined = np.unique(pairs, return_inverse=True)[1]
    return combined


def require_classes(data: Dataset) -> None:
    if len(data.classes) < 2:
        raise ValueError(
            f"{data.name} has only the class {data.classes[0]!r}; an experiment needs at least two"
        )


@dataclass(frozen=True)
class Scales:
    """The part of a data set that a scale experiment uses."""

    data: Dataset
    train: Value
    tests: list[Value]

    def at(self, scale: Value) -> Array:
        """The indices of one scale's images."""
        return np.flatnonzero(self.data.column("scale") == scale)

    @property
    def notes(self) -> list[str]:
        return [
            f"Scale {scale} lacks {absent} of the classes, so it compares badly with the others."
            for scale in self.tests
            if (absent := len(self.data.classes) - len(set(self.data.labels[self.at(scale)])))
        ]


def choose_scales(data: Dataset, train_scale: Any, test_scales: Iterable[Any] | None) -> Scales:
    """The given scales, or else the database's customary ones, or else the lowest against all."""
    if "scale" not in data.conditions:
        raise ValueError(
            f"{data.name} has no scale labels, which this protocol needs; "
            "add a 'scale' column in a manifest, or use the sweep or few-shot protocol"
        )
    present, plan = data.values("scale"), data.plan
    customary = [scale for scale in (plan.tests if plan else ()) if scale in present]
    usual = customary if len(customary) > 1 else present
    if train_scale is None:
        train_scale = plan.train if plan and plan.train in present else usual[0]
    train = data.value("scale", train_scale)
    if test_scales is None:
        tests = usual if train in usual else [train, *usual]
    else:
        several = isinstance(test_scales, Iterable) and not isinstance(test_scales, str)
        given = test_scales if several else [test_scales]
        tests = list(dict.fromkeys(data.value("scale", scale) for scale in given))
        if not tests:
            raise ValueError(f"test_scales is empty; choose from {listing(present)}")
    chosen = data.matches({"scale": [train, *tests]})
    if plan and plan.classes and len({train, *tests}) > 1:
        chosen &= np.isin(data.labels, plan.classes)
    scales = Scales(data.take(chosen), train, tests)
    require_classes(scales.data)
    if untrained := sorted(set(scales.data.classes) - set(scales.data.labels[scales.at(train)])):
        raise ValueError(
            f"class {untrained[0]!r} has no image at the training scale {train}; "
            "choose another scale, or leave the class out"
        )
    return scales


class Design:
    """A data set's classes, views and groups as numbers.

    A view is a class under one viewpoint and light; its images differ only in scale, so one of them never
    serves as the reference for another. Where no column tells views apart, each image is a view of its own.
    """

    def __init__(self, data: Dataset) -> None:
        require_classes(data)
        self.data = data
        self.classes = codes(data.labels)
        self.view_columns = _view_columns(data, self.classes)
        columns = [data.conditions[name] for name in self.view_columns]
        self.views = codes(self.classes, *columns) if columns else np.arange(len(data))
        self.groups = codes(data.conditions["group"]) if "group" in data.conditions else None
        # A group that spans scales is a specimen, and another specimen's view is no copy of this one's.
        self._views_within_groups = False
        if self.groups is not None and "scale" in data.conditions:
            self._views_within_groups = codes(self.groups, data.conditions["scale"]).max() > self.groups.max()
            if self._views_within_groups:
                self.views = codes(self.views, self.groups)

    @property
    def units(self) -> Array:
        """The sets of images that are not independent of each other."""
        return self.views if self.groups is None else self.groups

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.view_columns and not self._views_within_groups and "photograph" not in self.view_columns:
            notes.append(
                f"An image is not matched with one of its own class and {'/'.join(self.view_columns)}."
            )
        if self.groups is not None:
            same = "photograph" in self.data.conditions and self.groups.max() == self.views.max()
            notes.append(f"Training never sees a test image's {'source photograph' if same else 'group'}.")
        return notes

    def related(self, queries: Array, references: Array) -> Array:
        """Which pairs share a view or a group."""
        shared = self.views[queries, None] == self.views[references]
        return np.asarray(shared | (self.units[queries, None] == self.units[references]))

    def twins(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The positions, in two sets of images, of the pairs that show one view."""
        once = []
        for side in (first, second):
            values, positions, counts = np.unique(self.views[side], return_index=True, return_counts=True)
            once.append((values[counts == 1], positions[counts == 1]))
        _, here, there = np.intersect1d(once[0][0], once[1][0], return_indices=True)
        return once[0][1][here], once[1][1][there]

    def count_references(self, queries: Array, training: Array) -> Array:
        """How many unrelated training images of its own class each query has."""

        def sharing(*columns: Array) -> Array:
            kinds = codes(self.classes, *columns)
            return np.bincount(kinds[training], minlength=len(kinds))[kinds[queries]]

        related = sharing(self.views) + sharing(self.units) - sharing(self.views, self.units)
        return np.asarray(sharing() - related)

    def folds(self, training: Array, queries: Array) -> list[tuple[Array, Array]]:
        """Pairs of training images and the positions in `queries` that they serve, with no group in both."""
        held_out = np.full(len(self.classes), -1)
        if self.groups is not None:
            shared = np.intersect1d(self.groups[training], self.groups[queries])
            held_out = self._deal(shared, training)[self.groups]
        folds = [
            (training[(held_out[training] != fold) | (fold < 0)], np.flatnonzero(held_out[queries] == fold))
            for fold in np.unique(held_out[queries])
        ]
        for references, positions in folds:
            alone = queries[positions][self.count_references(queries[positions], references) == 0]
            if len(alone):
                raise ValueError(self.too_few(self.classes[alone[0]], 1))
        return folds

    def too_few(self, label: int, needed: int) -> str:
        """Why a class cannot be both trained and tested."""
        name, members = self.data.classes[label], self.classes == label
        n_images, n_units = (
            len(np.unique(self.data.photographs[members])),
            len(np.unique(self.units[members])),
        )
        if n_images == 1:
            cause = "has only one image"
        elif self.groups is not None and n_units == 1:
            cause = "has only one group"
        else:
            cause = "has too few training images" + (
                " from different groups or views" if n_units < n_images else ""
            )
        return (
            f"class {name!r} {cause}, so it cannot be trained on {needed} and tested on another; "
            "add images, or leave the class out"
        )

    def _deal(self, shared: Array, training: Array) -> Array:
        """A fold for each of some groups, spreading every class evenly; -1 for the other groups."""
        assert self.groups is not None
        fold_of = np.full(self.groups.max() + 1, -1)
        load = np.zeros((MAX_FOLDS, self.classes.max() + 1), int)
        classes_of = defaultdict[int, set[int]](set)
        for group, label in zip(self.groups[training].tolist(), self.classes[training].tolist(), strict=True):
            classes_of[group].add(label)
        for group in shared:
            present = list(classes_of[group])
            fold_of[group] = load[:, present].sum(axis=1).argmin()
            load[fold_of[group], present] += 1
        return fold_of


def _view_columns(data: Dataset, classes: Array) -> Sequence[str]:
    """The known columns that vary within a class, and any others that tell its images apart further.

    Those others must have the same values at every scale, as a serial number or a remark does not.
    """
    if "photograph" in data.conditions and data.synthetic:
        return ["photograph"]
    if "scale" not in data.conditions or len(data.values("scale")) == 1:
        return []
    scales = data.conditions["scale"]
    settings = [classes, scales]

    def varies(column: Array) -> bool:
        return bool(codes(*settings, column).max() > codes(*settings).max())

    def recurs(column: Array) -> bool:
        return len({frozenset(column[scales == scale].tolist()) for scale in np.unique(scales)}) == 1

    named = [name for name in _VIEW_COLUMNS if name in data.conditions and varies(data.conditions[name])]
    settings += [data.conditions[name] for name in (*named, "group") if name in data.conditions]
    return named + [name for name, column in data.conditions.items() if varies(column) and recurs(column)]
