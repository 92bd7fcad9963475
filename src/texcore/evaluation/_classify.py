"""Nearest-neighbour classification of some images against others, on which alone anything is fitted."""

from dataclasses import dataclass

import numpy as np

from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance, State
from texcore.evaluation._design import Design
from texcore.evaluation._features import Extractor
from texcore.evaluation._measures import vote

BLOCK = 2**22


@dataclass(frozen=True)
class Outcome:
    """How one descriptor classified the images `queries` of a data set.

    `votes[i, c]` is the share of query i's decisions, over every k, seed or draw, that went to class c.
    `rivals[i]` is a near training image of another class than its own, or -1.
    """

    descriptor: str
    spec: str
    length: int
    seconds_per_image: float
    queries: Array
    truth: Array
    votes: Doubles
    rivals: Array

    @classmethod
    def of(
        cls, extractor: Extractor, design: Design, queries: Array, counts: Array, rivals: Array
    ) -> "Outcome":
        return cls(
            extractor.candidate.label,
            extractor.candidate.descriptor.spec,
            extractor.length,
            extractor.seconds_per_image,
            queries,
            design.classes[queries],
            counts / counts.sum(axis=1, keepdims=True),
            rivals,
        )

    @property
    def scores(self) -> Doubles:
        """Each query's share of right decisions."""
        return self.votes[np.arange(len(self.truth)), self.truth]

    @property
    def usual(self) -> Array:
        """Each query's most frequent decision. Where a wrong class ties with the right one, it is taken."""
        handicap = 1e-9 * (np.arange(self.votes.shape[1]) == self.truth[:, None])
        return np.asarray((self.votes - handicap).argmax(axis=1))

    def accuracy(self, images: Array) -> float:
        """The accuracy in percent on those of these images that were queries."""
        return 100 * float(self.scores[np.isin(self.queries, images)].mean())


def fitted_state(distance: Distance, rows: Doubles, labels: Array) -> State:
    return distance.learn(rows, labels) if distance.learn else {}


def classify(
    extractor: Extractor,
    design: Design,
    training: Array,
    queries: Array,
    neighbours: int = 1,
    ties: str = "nearest",
) -> Outcome:
    """Count the decisions for k = 1 to `neighbours`, in folds that keep each group on one side."""
    distance, classes = extractor.candidate.descriptor.distance, design.classes
    counts = np.zeros((len(queries), classes.max() + 1))
    rivals = np.full(len(queries), -1)
    folds = design.folds(training, queries)
    if not extractor.candidate.learns_features:
        with extractor.step(0.95):
            extractor.features(np.union1d(training, queries), training)
    for references, positions in folds:
        rows = np.union1d(references, queries[positions])
        with extractor.step((1 if extractor.candidate.learns_features else 0.05) / len(folds)):
            runs = extractor.features(rows, references)
        for features in runs:
            known = features[np.searchsorted(rows, references)]
            state = fitted_state(distance, known, design.data.labels[references])
            for block in np.array_split(
                positions, min(-(-len(positions) * len(references) // BLOCK), len(positions))
            ):
                asked = queries[block]
                apart = distance(features[np.searchsorted(rows, asked)], known, state)
                barred = design.related(asked, references)
                order = np.lexsort((apart, barred))
                ranked = np.where(np.take_along_axis(barred, order, 1), -1, classes[references[order]])
                ranked_wrong = (ranked != classes[asked, None]) & (ranked >= 0)
                rivals[block] = references[order[np.arange(len(block)), ranked_wrong.argmax(axis=1)]]
                padded = np.pad(
                    ranked[:, :neighbours],
                    [(0, 0), (0, max(neighbours - len(references), 0))],
                    constant_values=-1,
                )
                np.add.at(counts, (block[:, None], vote(padded, ties)), 1)
    return Outcome.of(extractor, design, queries, counts, rivals)
