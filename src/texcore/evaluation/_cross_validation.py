"""Grouped, stratified cross-validation of the Recognizer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from texcore._core import options
from texcore.datasets import load
from texcore.evaluation._classify import recognize
from texcore.evaluation._design import FOLDS, Design
from texcore.evaluation._features import FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._methods import DEFAULT_DESCRIPTORS, Descriptors, Method
from texcore.evaluation._result import Classification, Record
from texcore.evaluation._scale import Data
from texcore.evaluation._table import Table, figure
from texcore.recognizer import DEFAULT_DESCRIPTOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FOLDS = 1000
# With more classes than these, a table is too wide, or too long, to be of use in a terminal.
_WIDEST_MATRIX, _LONGEST_RECALL = 25, 100


def cross_validation(
    data: Data,
    descriptors: Descriptors = None,
    *,
    folds: int = FOLDS,
    seed: int = 0,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "CrossValidationResult":
    """Measure how well a `Recognizer` labels images that it has not seen.

    The images are dealt into folds, each class as evenly as it can be, and every fold is labelled by a
    Recognizer fitted on the others. A group, a view at several scales, and equal pictures stay in one fold.
    Data with a `split` into train and test is fitted on the one and scored on the other.

    Parameters
    ----------
    data : Dataset, str or path
        Labelled images, or anything that `datasets.load` opens.
    descriptors : str, callable, Descriptor, Method, or a list or dict of these, optional
        The rows to compare; a dict's keys name them. By default, `surface`, `lbp`, `blobs`, `car` and
        `scale_ladder`. A list within the list is a join, as in `["lbp", "car", ["lbp", "car"]]`.
    folds : int
        How many folds. There are fewer if no class has that many images or groups.
    seed : int
        Sets the folds, which are the same for all descriptors.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    CrossValidationResult
        Accuracy over all test images, recall for each class, and the confusion matrix.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"], scale=6)
    >>> result = cross_validation(data, ["lbp", "glcm"])
    >>> result.recall("lbp").shape, result.confusion("lbp").shape
    ((3,), (3, 3))
    """
    folds = options.integer("folds", folds, 2, MAX_FOLDS)
    seed = options.integer("seed", seed, 0, 2**32)
    data = load(data)
    if descriptors is None:
        descriptors = [
            Method(name, name, optional=True) for name in (DEFAULT_DESCRIPTOR, *DEFAULT_DESCRIPTORS)
        ]
    lineup = Lineup(descriptors, data, cache, progress, one_seed=True, framed=True)
    design = Design(data, lineup.pictures)
    queries = np.flatnonzero(design.testable)
    dealt = design.folds(np.arange(len(data)), queries, folds, seed)
    outcomes = [recognize(extractor, design, dealt, queries) for extractor in lineup]
    return CrossValidationResult(
        design,
        {"folds": len(dealt), "seed": seed, "split": design.split},
        [*design.notes, *lineup.notes],
        outcomes,
        ["all"],
        np.array([[100 * outcome.scores.mean()] for outcome in outcomes]),
        None,
    )


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidationResult(Classification):
    """What `cross_validation` returns: a `Classification`, whose `recall` and `confusion` go by class.

    Attributes
    ----------
    accuracy : (n_descriptors, 1) ndarray
        In percent, over all test images.
    """

    protocol = "cv"
    axis = "Class"

    @property
    def ranking_title(self) -> str:
        if self.settings["split"]:
            return "Ranking, on the test split"
        return f"Ranking, by {self.settings['folds']}-fold cross-validation"

    def _records(self) -> list[Record]:
        """A dictionary for each descriptor, with its `accuracy` and `balanced_accuracy`."""
        ranked = {row["descriptor"]: row for row in self.ranking()}
        keys = "descriptor", "accuracy", "balanced_accuracy"
        return [{key: ranked[name][key] for key in keys} for name in self.descriptors]

    def _csv_records(self) -> list[Record]:
        """A row for each descriptor and class, with its recall and its row of the confusion matrix."""
        columns = [f"predicted_{label}" for label in self.data.classes]
        return [
            overall | own | dict(zip(columns, row, strict=True))
            for name, overall in zip(self.descriptors, super()._csv_records(), strict=True)
            for own, row in zip(self._recalls(name), self.confusion(name).tolist(), strict=True)
        ]

    def _tables(self) -> list[Table]:
        """The ranking, the recall of each class, and each descriptor's confusions, the best first."""
        recalls = zip(*map(self._recalls, self.descriptors), strict=True)
        recall = Table(
            "Recall (%) of each class",
            ["Class", "Images", *self.descriptors],
            [
                [row[0]["class"], str(row[0]["images"]), *(figure(own["recall"]) for own in row)]
                for row in recalls
            ],
            detail=len(self.data.classes) > _LONGEST_RECALL,
        )
        ranked = (row["descriptor"] for row in self.ranking())
        confusions = [self._confusion_table(name, detail=rank > 0) for rank, name in enumerate(ranked)]
        return [self._ranking_table(), recall, *(table for table in confusions if table.rows)]

    def _plot(self, narrow: bool) -> "Figure":
        """Each descriptor's recall of each class."""
        from texcore import plots

        recalls = np.array([self.recall(name) for name in self.descriptors])
        panel = plots.Panel("Recall (%)", self.data.classes, recalls)
        return plots.dots(panel, self.descriptors, title=self.heading, narrow=narrow)

    def _extras(self) -> Record:
        return super()._extras() | {
            "recall": [row for name in self.descriptors for row in self._recalls(name)]
        }

    def _recalls(self, descriptor: str) -> list[Record]:
        columns = self.data.classes, self.class_sizes.tolist(), self.recall(descriptor).tolist()
        return [
            {"descriptor": descriptor, "class": label, "images": size, "recall": recall if size else None}
            for label, size, recall in zip(*columns, strict=True)
        ]

    def _confusion_table(self, descriptor: str, *, detail: bool) -> Table:
        classes = self.data.classes
        if len(classes) > _WIDEST_MATRIX:
            rows = [[c.true, c.predicted, figure(c.percent)] for c in self.worst_confusions(descriptor, 10)]
            columns = ["Class", "Taken for", "% of class"]
            return Table(
                f"Confusions of {descriptor}, the ten worst", columns, rows, n_labels=2, detail=detail
            )
        numbers = [str(number + 1) for number in range(len(classes))]
        rows = [
            [f"{number} {label}", *(str(count or "·") for count in counts)]
            for number, label, counts in zip(numbers, classes, self._outcome(descriptor).counts, strict=True)
        ]
        caption = "Answers, by true class (rows) and predicted class (columns)."
        return Table(f"Confusion matrix of {descriptor}", ["Class", *numbers], rows, caption, detail=detail)
