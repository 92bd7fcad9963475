"""The rule of every protocol: no fit sees a test image, a copy of it, its view or its group.

Protocols say which images may train and which are to be tested. They get what to fit on from `Design.folds`,
or what is left to test from `Design.unrelated`, and never work either out themselves.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from texcore._core.arrays import Array
from texcore.datasets import Dataset

FOLDS = 5
#: A column of synthetic copies that numbers the views of the photographs that they were made from.
SOURCE_VIEW = "source_view"

_VIEW_COLUMNS = ("viewpoint", "illumination", "condition", "photograph")


@dataclass(frozen=True)
class Fold:
    """Some queries, by their `positions` among all, with the training images that may serve them.

    `references` hold none of the queries' groups. `fitted` are those that hold none of their views either.
    """

    positions: Array
    references: Array
    fitted: Array


class Design:
    """A data set's classes, views, groups and split, as numbers.

    A view is a class under one viewpoint and light, so its images differ only in scale. Where no column tells
    views apart, each image is one. Images with the same number in `pictures` are equal or made from equal
    ones, and join their views into one of `kin`, and their `groups` into one.
    """

    def __init__(self, data: Dataset, pictures: Array | None = None, *, split: bool = True) -> None:
        require_classes(data)
        self.data, self.classes = data, codes(data.labels)
        self._pictures = codes(data.photographs if pictures is None else pictures)
        self.trainable, self.testable = sides(data) if split else np.ones((2, len(data)), bool)
        self.split = not self.trainable.all()
        self._view_columns = _view_columns(data, self.classes)
        columns = [data.conditions[name] for name in self._view_columns]
        self.views = codes(self.classes, *columns) if columns else np.arange(len(data))
        self.groups = None
        if "group" in data.conditions:
            groups = codes(data.conditions["group"])
            self.groups = _joined(groups, self._pictures)
            # A group that spans scales is a specimen, and another specimen's view is no copy of this one's.
            if "scale" in data.conditions and codes(groups, data.conditions["scale"]).max() > groups.max():
                self.views, self._view_columns = codes(self.views, groups), []
        self.kin = _joined(self.views, self._pictures)
        if data.synthetic and SOURCE_VIEW in data.conditions:
            self.kin = _joined(self.kin, data.conditions[SOURCE_VIEW])
            if self.groups is not None and codes(self.groups, self.kin).max() == self.groups.max():
                self.groups = self.kin  # no group spans views, so holding views out holds groups out

    @property
    def units(self) -> Array:
        """The sets of images that are not independent of each other."""
        return self.kin if self.groups is None else self.groups

    def related(self, queries: Array, references: Array) -> Array:
        """Which pairs share a picture, a view or a group."""
        shared = self.kin[queries, None] == self.kin[references]
        return np.asarray(shared | (self.units[queries, None] == self.units[references]))

    def unrelated(self, images: Array, others: Array) -> Array:
        """Those of `images` that are related to none of `others`."""
        for relation in (self.kin, self.units):
            taken = np.zeros(len(relation), bool)
            taken[relation[others]] = True
            images = images[~taken[relation[images]]]
        return images

    def folds(
        self, training: Array, queries: Array, count: int = FOLDS, seed: int | None = None
    ) -> list[Fold]:
        """Deal the groups, and then the views, that would be on both sides into `count` stratified folds."""
        training, folds = training[self.trainable[training]], []
        for outer in self._deal(self.groups, training, queries, count, seed):
            references = training
            if self.groups is not None:
                references = training[~np.isin(self.groups[training], self.groups[queries[outer]])]
            for inner in self._deal(self.kin, references, queries[outer], count, seed):
                asked = queries[outer[inner]]
                fitted = self.unrelated(references, asked)
                if len(untrained := np.setdiff1d(self.classes[asked], self.classes[fitted])):
                    raise ValueError(self.too_few(untrained[0], 1))
                folds.append(Fold(outer[inner], references, fitted))
        return folds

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

        related = sharing(self.kin) + sharing(self.units) - sharing(self.kin, self.units)
        return np.asarray(sharing() - related)

    @property
    def notes(self) -> list[str]:
        """What is kept apart, and what cannot be."""
        notes, photographs = [], self.data.photographs
        if self.split:
            train, test, n_all = (
                len(np.unique(photographs[side])) for side in (self.trainable, self.testable, slice(None))
            )
            unused = f", and {n_all - train - test} take no part" if n_all > train + test else ""
            notes.append(f"The given split is used: {train} images train, {test} are tested{unused}.")
            shared = np.isin(self.units, self.units[self.trainable]) & self.testable
            if count := len(np.unique(photographs[shared])):
                notes.append(
                    f"{count} test image(s) share a group, view or picture with training images, "
                    "which are held out for them."
                )
        if self._view_columns and "photograph" not in self._view_columns:
            columns = "/".join(self._view_columns)
            notes.append(f"An image is not matched with one of its own class and {columns}.")
        groups = codes(self.data.conditions.get("group", photographs))
        if codes(groups, photographs).max() > groups.max():
            notes.append("Training never sees a test image's group.")
        else:
            notes.append(
                "Nothing says which images show one specimen. If several do, accuracy on new specimens will "
                "be lower: give CLASS/SPECIMEN/ folders, or a group column."
            )
        return notes + self._equal_pictures(np.ones(len(photographs), bool))

    def too_few(self, label: int, needed: int) -> str:
        """Why a class cannot be both trained and tested."""
        name, members = self.data.classes[label], self.classes == label
        n_images, n_pictures, n_units = (
            len(np.unique(column[members])) for column in (self.data.photographs, self._pictures, self.units)
        )
        if not self.trainable[members].any():
            cause = "has no image in the training split"
        elif n_pictures == 1:
            cause = "has only one image" + " and copies of it" * (n_images > 1)
        elif self.groups is not None and n_units == 1:
            cause = "has only one group"
        else:
            cause = "has too few training images" + " from different groups or views" * (n_units < n_images)
        problem = (
            f"class {name!r} {cause}, so it cannot be trained on {needed} and tested on another; "
            "add images, or leave the class out"
        )
        return ". ".join([problem, *self._equal_pictures(np.isin(self.units, self.units[members]))])

    def _equal_pictures(self, among: Array) -> list[str]:
        """A note on the images that repeat an earlier one, if there are any."""
        images = np.flatnonzero(among)[np.unique(self.data.photographs[among], return_index=True)[1]]
        _, firsts, which = np.unique(self._pictures[images], return_index=True, return_inverse=True)
        pairs = np.c_[images, images[firsts[which]]]
        if not len(pairs := pairs[pairs[:, 0] != pairs[:, 1]]):
            return []
        copy, original = (self.data.images.names[index] for index in pairs[0])
        clashes = np.count_nonzero(np.ptp(self.classes[pairs], axis=1))
        return [
            f"{len(pairs)} image(s) are duplicates{f', {clashes} under another label' if clashes else ''}: "
            f"{copy} equals {original}. Equal pictures count as one group."
        ]

    def _deal(
        self, relation: Array | None, training: Array, queries: Array, count: int, seed: int | None
    ) -> list[Array]:
        """Positions in `queries`, by fold. Those that share nothing with `training` are a fold more.

        Largest first, each set goes to the fold that holds the least share of its classes.
        """
        if relation is None:
            return [np.arange(len(queries))]
        shared = np.intersect1d(relation[training], relation[queries])
        if seed is not None:
            shared = np.random.default_rng(seed).permutation(shared)
        members = defaultdict[int, Counter[int]](Counter)
        for key, label in zip(relation[training].tolist(), self.classes[training].tolist(), strict=True):
            members[key][label] += 1
        sizes = np.bincount(self.classes[training])
        fold_of, load = np.full(len(relation), -1), np.zeros((count, len(sizes)), int)
        for key in sorted(shared.tolist(), key=lambda key: -members[key].total()):
            labels, images = list(members[key]), np.array(list(members[key].values()))
            fold_of[key] = (load[:, labels] @ (images / sizes[labels] ** 2)).argmin()
            load[fold_of[key], labels] += images
        dealt = fold_of[relation[queries]]
        return [np.flatnonzero(dealt == fold) for fold in np.unique(dealt)]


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


def sides(data: Dataset) -> Array:
    """Which images may train, and which may be tested: all, unless a `split` column has both kinds."""
    split = data.conditions.get("split", np.zeros(len(data))).astype(str)
    given = np.array([split == "train", split == "test"])
    return given if given.any(axis=1).all() else np.ones_like(given)


def _joined(first: Array, second: Array) -> Array:
    """The numbering `first`, with sets made one where they share a number in `second`."""
    if codes(first, second).max() == second.max():
        return first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(first)
    links = coo_array((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    return codes(connected_components(links, directed=False)[1][first])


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
    others = {name: column for name, column in data.conditions.items() if name != "split"}
    return named + [name for name, column in others.items() if varies(column) and recurs(column)]
