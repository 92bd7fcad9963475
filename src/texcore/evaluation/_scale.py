"""Uhl and Wimmer's scale experiment: train at one scale, and test at others."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore.datasets import Dataset, Value, load
from texcore.evaluation._classify import Outcome, classify
from texcore.evaluation._design import Design
from texcore.evaluation._features import Extractor, FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._measures import SIGNIFICANCE, TIE_RULES, mcnemar, relative_decrease
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._result import Classification, Record
from texcore.evaluation._scale_choice import choose_scales
from texcore.evaluation._table import Table, figure

Data: TypeAlias = Dataset | str | os.PathLike[str]

NEIGHBOURS = 10
MAX_NEIGHBOURS = 100
FATAL_PERCENT = 30


def scale_invariance(
    data: Data,
    descriptors: Descriptors = None,
    *,
    train_scale: Value | None = None,
    test_scales: Iterable[Value] | None = None,
    ties: str = "nearest",
    neighbours: int | None = None,
    matrix: bool = False,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "ScaleResult":
    """Train at one scale, and classify each test scale by k-NN.

    An image is never matched with its own view or group, so the training scale is tested by leaving one out.
    A descriptor that learns is fitted in five folds, each without the views and groups that it tests.

    Parameters
    ----------
    data : Dataset, str or path
        Labelled images, or anything that `datasets.load` opens.
    descriptors : str, callable, Descriptor, Method, or a list or dict of these, optional
        The rows to compare; a dict's keys name them. By default, `lbp`, `blobs`, `car` and `scale_ladder`.
    train_scale : number or str, optional
        By default the database's customary one, or else the lowest.
    test_scales : list, optional
        By default the database's customary ones, or else all.
    ties : {"nearest", "lowest"}
        A tied vote goes to the class with the nearest member, or to the first in alphabetical order.
    neighbours : int, optional
        Accuracy is the mean over k = 1 to this. By default 10, or 2m - 1 if some class has only m < 6
        usable training images, and so could not win a larger vote.
    matrix : bool
        Repeat the test from every test scale.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    ScaleResult
        Accuracy at each test scale, and its decrease from the training scale.

    References
    ----------
    .. [1] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
           methods", Tables 1 and 2.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"])
    >>> result = scale_invariance(data, ["lbp", np.std], test_scales=[6, 2])
    >>> result.descriptors, result.accuracy.shape
    (['lbp', 'std'], (2, 2))
    """
    ties = options.choice("ties", ties, TIE_RULES)
    scales = choose_scales(load(data), train_scale, test_scales)
    lineup = Lineup(descriptors, scales.data, cache, progress)
    design = Design(scales.data, lineup.pictures)
    notes = [*design.notes, *scales.notes]
    queries = scales.tested(*scales.tests)
    trainings = dict.fromkeys([scales.train, *(scales.tests if matrix else [])])
    folds = {scale: design.folds(scales.training(scale), queries) for scale in trainings}
    fewest = min(
        int(design.count_references(queries[f.positions], f.references).min()) for f in folds[scales.train]
    )
    if neighbours is None:
        # Beyond this k, even perfect features are outvoted by other classes.
        neighbours = min(NEIGHBOURS, 2 * fewest - 1)
        if neighbours < NEIGHBOURS:
            notes.append(f"k stops at {neighbours}, as a class has only {fewest} usable training image(s).")
    largest_k = options.integer("neighbours", neighbours, 1, MAX_NEIGHBOURS)

    def train_at(scale: Value, extractor: Extractor) -> Outcome:
        with extractor.step(1 / len(trainings)):
            return classify(extractor, design, folds[scale], queries, largest_k, ties, paper=True)

    runs = [{scale: train_at(scale, extractor) for scale in trainings} for extractor in lineup]

    def accuracies(train: Value) -> Array:
        return np.array([[run[train].accuracy(scales.tested(test)) for test in scales.tests] for run in runs])

    return ScaleResult(
        design,
        {"train_scale": scales.train, "test_scales": scales.tests, "ties": ties, "neighbours": largest_k},
        [*notes, *lineup.notes, *lineup.paper_notes],
        [run[scales.train] for run in runs],
        scales.tests,
        accuracies(scales.train),
        np.stack([accuracies(scale) for scale in scales.tests], axis=1) if matrix else None,
    )


@dataclass(frozen=True, repr=False, eq=False)
class ScaleResult(Classification):
    """What `scale_invariance` returns: a `Classification` whose levels are the test scales.

    Attributes
    ----------
    train_scale : number or str
        The scale of the training images.
    """

    protocol = "scale"
    axis = "Test scale"

    @property
    def train_scale(self) -> Value:
        return self.settings["train_scale"]  # type: ignore[no-any-return]

    @property
    def changed_scales(self) -> list[Value]:
        """The test scales to set against the training scale, if that was tested too."""
        return (
            [scale for scale in self.levels if scale != self.train_scale]
            if self.train_scale in self.levels
            else []
        )

    def _records(self) -> list[Record]:
        return self._cells("test_scale", train_scale=self.train_scale)

    def decreases(self) -> list[Record]:
        """Give the relative decrease, 100 (A0 - A) / A0, from the training scale's accuracy; 0 for a gain.

        McNemar's test compares each view's most frequent decision at the two scales. It is exact below 25
        disagreements, and otherwise chi-square with Edwards's correction.

        Returns
        -------
        list of dict
            `descriptor`, `test_scale`, `decrease`, `p_value` and `significant` (at 0.01). The last two are
            None where no images pair up.
        """
        rows = []
        for outcome, accuracies in zip(self.outcomes, self.accuracy.tolist(), strict=True):
            at = dict(zip(self.levels, accuracies, strict=True))
            right = outcome.usual == outcome.truth
            for scale in self.changed_scales:
                before, after = self._pairs(outcome, scale)
                p_value = mcnemar(right[before], right[after]) if len(before) else None
                rows.append(
                    {
                        "descriptor": outcome.descriptor,
                        "test_scale": scale,
                        "decrease": relative_decrease(at[self.train_scale], at[scale]),
                        "p_value": p_value,
                        "significant": None if p_value is None else p_value < SIGNIFICANCE,
                    }
                )
        return rows

    def sums(self) -> dict[str, float]:
        """Add up each descriptor's decreases.

        Returns
        -------
        dict
            By descriptor. Lower is more scale invariant.
        """
        sums: dict[str, float] = {}
        for row in self.decreases():
            sums[row["descriptor"]] = sums.get(row["descriptor"], 0) + row["decrease"]
        return sums

    def scaling_errors(self) -> list[Record]:
        """Count the views that are right at the training scale and wrong at another (the paper's 5.1).

        Returns
        -------
        list of dict
            `descriptor`, `test_scale`, the classes `true` and `predicted`, `count`, its `percent` of the
            class, and `fatal`, which means 30% or more.
        """
        rows, names = [], self.data.classes
        for outcome in self.outcomes:
            usual, truth = outcome.usual, outcome.truth
            for scale in self.changed_scales:
                before, after = self._pairs(outcome, scale)
                spoilt = after[(usual[before] == truth[before]) & (usual[after] != truth[after])]
                for (true, predicted), count in Counter(
                    zip(truth[spoilt], usual[spoilt], strict=True)
                ).most_common():
                    percent = 100 * count / int((truth[after] == true).sum())
                    rows.append(
                        {
                            "descriptor": outcome.descriptor,
                            "test_scale": scale,
                            "true": names[true],
                            "predicted": names[predicted],
                            "count": count,
                            "percent": percent,
                            "fatal": percent >= FATAL_PERCENT,
                        }
                    )
        return rows

    def _tables(self) -> list[Table]:
        return [self._main_table(), self._ranking_table(), *self._error_tables(), *self._matrix_tables()]

    def _csv_records(self) -> list[Record]:
        decreases = {(row["descriptor"], row["test_scale"]): row for row in self.decreases()}
        return [
            row | decreases.get((row["descriptor"], row["test_scale"]), {}) for row in super()._csv_records()
        ]

    def _extras(self) -> Record:
        sums = [{"descriptor": name, "sum": total} for name, total in self.sums().items()]
        return super()._extras() | {
            "decrease": self.decreases(),
            "sum": sums,
            "scaling_errors": self.scaling_errors(),
        }

    def _pairs(self, outcome: Outcome, scale: Value) -> tuple[Array, Array]:
        """The positions among the queries of each view at the training scale, and at another."""
        scales = self.data.column("scale")[outcome.queries]
        first, second = np.flatnonzero(scales == self.train_scale), np.flatnonzero(scales == scale)
        here, there = self.design.twins(outcome.queries[first], outcome.queries[second])
        return first[here], second[there]

    def _main_table(self) -> Table:
        decreases, sums = self.decreases(), self.sums()
        rows = []
        for name, accuracies in zip(self.descriptors, self.accuracy, strict=True):
            lost = [
                figure(row["decrease"]) + " *"[bool(row["significant"])]
                for row in decreases
                if row["descriptor"] == name
            ]
            rows.append([name, *map(figure, accuracies), *lost, *([figure(sums[name])] if lost else [])])
        columns = ["Descriptor", *map(str, self.levels)]
        k = self.settings["neighbours"]
        caption = (
            f"Mean of k-NN for k = 1 to {k}; tied votes go to the {self.settings['ties']} class."
            if k > 1
            else ""
        )
        if decreases:
            columns += [*(f"↓{scale} " for scale in self.changed_scales), "Sum"]
            caption += f" ↓: relative decrease (%) from scale {self.train_scale}; a low sum is invariance."
            tested = any(row["p_value"] is not None for row in decreases)
            caption += (
                f" *: significant at {SIGNIFICANCE} (McNemar)."
                if tested
                else " No image pairs up across scales for McNemar's test."
            )
        return Table(
            f"Accuracy (%) at each test scale, trained at scale {self.train_scale}",
            columns,
            rows,
            caption.strip(),
        )

    def _error_tables(self) -> list[Table]:
        errors = self.scaling_errors()
        totals = Counter[Any]()
        for row in errors:
            totals[row["true"], row["predicted"]] += row["count"]
        frequent = Table(
            "Most frequent errors caused by scaling",
            ["Class", "Taken for", "Images"],
            [[*pair, str(count)] for pair, count in totals.most_common(10)],
            "Right at the training scale and wrong at another, added over descriptors and scales.",
            n_labels=2,
        )
        fatal = Table(
            "Fatal errors caused by scaling",
            ["Descriptor", "Class", "Taken for", "Scale", "Images", "% of class"],
            [
                [
                    row["descriptor"],
                    row["true"],
                    row["predicted"],
                    str(row["test_scale"]),
                    str(row["count"]),
                    figure(row["percent"]),
                ]
                for row in errors
                if row["fatal"]
            ],
            f"Those that take at least {FATAL_PERCENT}% of a class at one scale.",
            n_labels=3,
        )
        return [replace(table, detail=True) for table in (frequent, fatal) if table.rows]
