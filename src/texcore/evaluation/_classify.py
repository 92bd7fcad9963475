"""Classifying some images against others, by nearest neighbours or by a Recognizer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from texcore._core.arrays import Array, Doubles
from texcore._core.errors import naming
from texcore.distances import Distance, State
from texcore.evaluation._design import Design, Fold
from texcore.evaluation._features import Extractor, Features
from texcore.evaluation._measures import most_frequent, nearest, vote
from texcore.recognizer import Recognizer, add_frames, match_frames

#: Distances, or features of queries, that are held at once.
BLOCK = 2**20


@dataclass(frozen=True)
class Outcome:
    """How one descriptor classified the images `queries` of a data set, over every k, seed or draw.

    `scores` are each query's share of right decisions, and `usual` its most frequent decision, or -1.
    `counts[t, c]` is the number of decisions for class c about images of class t.
    `rivals` are a near training image of another class for each query, or -1.
    """

    descriptor: str
    spec: str
    length: int
    seconds_per_image: float
    queries: Array
    truth: Array
    scores: Doubles
    counts: Array
    rivals: Array
    usual: Array

    @classmethod
    def of(
        cls, extractor: Extractor, design: Design, queries: Array, decisions: Array, rivals: Array
    ) -> "Outcome":
        """From a row of decisions for each query."""
        truth, decisions = design.classes[queries], decisions.reshape(len(queries), -1)
        counts = np.zeros((design.classes.max() + 1,) * 2, int)
        np.add.at(counts, (truth[:, None], decisions), 1)
        scores = (decisions == truth[:, None]).mean(axis=1)
        return cls(
            *extractor.summary, queries, truth, scores, counts, rivals, most_frequent(decisions, truth)
        )

    def accuracy(self, images: Array) -> float:
        """The accuracy in percent on those of these images that were queries."""
        return 100 * float(self.scores[np.isin(self.queries, images)].mean())


def fitted_state(distance: Distance, rows: Doubles, labels: Array | None) -> State:
    return distance.learn(rows, labels) if distance.learn else {}


def blocks(items: Array, cost: int) -> list[Array]:
    """`items` in parts that stay within `BLOCK`, at this cost for each."""
    step = max(BLOCK // cost, 1)
    return np.split(items, range(step, len(items), step))


def needed_folds(extractor: Extractor, folds: Sequence[Fold], *, paper: bool = False) -> list[Fold]:
    """The folds as a descriptor takes them. One that learns nothing has no view to hide from a fit.

    Learned features set the images that they were fitted on apart from all others, so only those then serve
    as references. With `paper`, a row that asks for it is fitted on its own test views.
    """
    row = extractor.candidate
    if row.learns and not (paper and row.fit_once):
        return [Fold(f.positions, f.fitted, f.fitted) if row.learns_features else f for f in folds]
    parts: dict[bytes, list[Fold]] = {}
    for fold in folds:
        parts.setdefault(fold.references.tobytes(), []).append(fold)
    return [
        Fold(np.concatenate([fold.positions for fold in same]), same[0].references, same[0].references)
        for same in parts.values()
    ]


def classify(
    extractor: Extractor,
    design: Design,
    folds: Sequence[Fold],
    queries: Array,
    neighbours: int = 1,
    ties: str = "nearest",
    *,
    paper: bool = False,
) -> Outcome:
    """The decisions of k-NN for k = 1 to `neighbours`, among the references unrelated to each query."""
    decisions = np.empty((len(queries), extractor.candidate.seeds, neighbours), np.int32)
    rivals = np.full(len(queries), -1)
    for fold, features in _described(extractor, needed_folds(extractor, folds, paper=paper), queries):
        distance, references = features.descriptor.distance, fold.references
        for run in range(extractor.candidate.seeds):
            state = fitted_state(distance, features.rows(fold.fitted, run), design.data.labels[fold.fitted])
            known = distance.prepare(features.rows(references, run), state)
            for block in blocks(fold.positions, len(references) + extractor.length):
                asked = queries[block]
                apart = distance.compare(distance.prepare(features.rows(asked, run), state), known)
                found = nearest(apart, design.related(asked, references), neighbours)
                classes = np.where(found < 0, -1, design.classes[references[found]])
                decisions[block, run] = vote(classes, ties)
                wrong = (classes != design.classes[asked, None]) & (found >= 0)
                first = references[found[np.arange(len(block)), wrong.argmax(axis=1)]]
                rivals[block] = np.where(wrong.any(axis=1), first, rivals[block])
    return Outcome.of(extractor, design, queries, decisions, rivals)


def recognize(extractor: Extractor, design: Design, folds: Sequence[Fold], queries: Array) -> Outcome:
    """The answers of a Recognizer that is fitted afresh for each fold."""
    decisions, rivals = np.full((2, len(queries)), -1)
    folds = [Fold(fold.positions, fold.fitted, fold.fitted) for fold in folds]
    for fold, features in _described(extractor, folds, queries):
        units = design.units[fold.fitted]
        groups = units if len(np.unique(units)) < len(units) else None
        model = Recognizer(features.descriptor)
        with naming(extractor.candidate.label):
            add_frames(model, features.each(fold.fitted), design.classes[fold.fitted], groups)  # type: ignore[arg-type]
            for block in blocks(fold.positions, extractor.length + len(model.classes)):
                matches, _ = match_frames(model, features.each(queries[block]))
                decisions[block] = matches.label
                wrong = matches.label != design.classes[queries[block]]
                rivals[block[wrong]] = fold.fitted[matches.reference[wrong]]
    # A joined row ends with its parts' lengths.
    length = model.features.shape[1] - len(getattr(model.descriptor, "parts", ()))
    return replace(Outcome.of(extractor, design, queries, decisions, rivals), length=length)


def _described(
    extractor: Extractor, folds: Sequence[Fold], queries: Array
) -> Iterator[tuple[Fold, Features]]:
    """Each fold with the features of its images, while progress is reported."""
    needed = [np.union1d(fold.references, queries[fold.positions]) for fold in folds]
    share = 1.0
    if not extractor.candidate.learns_features:
        share = 0.1
        with extractor.step(1 - share):
            extractor.features(np.unique(np.concatenate(needed)))
    for fold, images in zip(folds, needed, strict=True):
        with extractor.step(share / len(folds)):
            yield fold, extractor.features(images, fold.fitted)
