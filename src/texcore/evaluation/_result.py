"""What every experiment returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore._core.escape import printable
from texcore.datasets import Dataset, Value
from texcore.evaluation._classify import Outcome
from texcore.evaluation._design import Design
from texcore.evaluation._measures import interval
from texcore.evaluation._table import Table, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Record: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """An experiment's figures. It prints as tables, in a terminal or a notebook.

    Attributes
    ----------
    protocol : str
        The experiment's name on the command line.
    data : Dataset
        The images that took part.
    settings : dict
        The options, with the defaults that were chosen.
    notes : list of str
        What a reader must know about the data and the set-up.
    """

    protocol: ClassVar[str]
    design: Design
    settings: Record
    remarks: Sequence[str]

    @property
    def data(self) -> Dataset:
        """The images that took part."""
        return self.design.data

    @property
    def extent(self) -> str:
        """How many images and classes took part."""
        n_images, n_photographs = len(self.data), len(np.unique(self.data.photographs))
        images = (
            f"{n_images} images"
            if n_images == n_photographs
            else f"{n_images} copies of {n_photographs} images"
        )
        return f"{images}, {len(self.data.classes)} classes"

    @property
    def heading(self) -> str:
        return f"{self.data.name}{' (synthetic)' if self.data.synthetic else ''}: {self.extent}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the data and the set-up."""
        return [*self.remarks, *self.data.notes]

    def records(self) -> list[Record]:
        """List the main figures.

        Returns
        -------
        list of dict
            The rows of a tidy `pandas.DataFrame`.
        """
        return self._records()

    def csv_records(self) -> list[Record]:
        """List the rows that `--csv` writes.

        Returns
        -------
        list of dict
            `records`, with the scale protocol's decreases, or cross-validation's recalls and confusions.
        """
        return self._csv_records()

    def tables(self) -> list[Table]:
        """Format every figure.

        Returns
        -------
        list of Table
            The main one is first.
        """
        return self._tables()

    def plot(self, *, narrow: bool = False) -> "Figure":
        """Draw the main figures.

        Parameters
        ----------
        narrow : bool
            Fit a phone.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, which pyplot knows nothing of.
        """
        return self._plot(narrow)

    def to_dict(self) -> Record:
        """Gather everything, as `--json` writes it.

        Returns
        -------
        dict
            In types that `json.dump` takes.
        """
        return {
            "format_version": FORMAT_VERSION,
            "protocol": self.protocol,
            "dataset": self.data.name,
            "synthetic": self.data.synthetic,
            "images": len(self.data),
            "classes": self.data.classes,
            "settings": self.settings,
            "notes": self.notes,
        } | self._extras()

    @abstractmethod
    def _records(self) -> list[Record]: ...

    @abstractmethod
    def _tables(self) -> list[Table]: ...

    @abstractmethod
    def _plot(self, narrow: bool) -> "Figure": ...

    @abstractmethod
    def _extras(self) -> Record:
        """The protocol's own keys in `to_dict`."""

    def _csv_records(self) -> list[Record]:
        return [record | {"synthetic": self.data.synthetic} for record in self.records()]

    def __repr__(self) -> str:
        tables = (str(table) for table in self.tables() if not table.detail)
        return "\n\n".join((printable(self.heading), *tables, "\n".join(map(printable, self.notes)))).rstrip()

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{escape(self.heading)}</b></p>"]
        for table in self.tables():
            html = table._repr_html_()
            parts.append(
                f"<details><summary>{escape(table.title)}</summary>{html}</details>" if table.detail else html
            )
        return "".join(parts + [f"<p><small>{escape(note)}</small></p>" for note in self.notes])


@dataclass(frozen=True)
class Confusion:
    """A class that was taken for another, with the indices in `result.data` of an example of each."""

    true: str
    predicted: str
    percent: float
    query: int
    reference: int


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Result):
    """The result of an experiment that classifies.

    Attributes
    ----------
    descriptors : list of str
        The rows' labels.
    levels : list
        What accuracy is given by, such as the test scales.
    accuracy : (n_descriptors, n_levels) ndarray
        In percent.
    matrix : (n_descriptors, n_levels, n_levels) ndarray or None
        Accuracy by training scale and test scale, where it was asked for.
    """

    outcomes: Sequence[Outcome]
    levels: Sequence[Value]
    accuracy: Doubles
    matrix: Doubles | None

    @property
    @abstractmethod
    def axis(self) -> str:
        """What the levels are values of."""

    @property
    def descriptors(self) -> list[str]:
        return [outcome.descriptor for outcome in self.outcomes]

    @property
    def class_sizes(self) -> Array:
        """How many images of each class were tested, in the order of `data.classes`."""
        return np.bincount(max((o.truth for o in self.outcomes), key=len), minlength=len(self.data.classes))

    @property
    def balanced(self) -> bool:
        """Whether equally many images of each class were tested."""
        return not np.ptp(self.class_sizes[self.class_sizes > 0])

    @property
    def majority_share(self) -> float:
        """The percentage of test images in the largest class: the accuracy of always answering it."""
        return float(100 * self.class_sizes.max() / self.class_sizes.sum())

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the data and the set-up."""
        if self.balanced:
            return super().notes
        note = (
            f"The classes are unbalanced: always answering the majority class, "
            f"{self.data.classes[self.class_sizes.argmax()]!r}, scores {self.majority_share:.1f}%. "
            "So the ranking is by balanced accuracy, the mean recall, for which chance is "
            f"{100 / np.count_nonzero(self.class_sizes):.1f}%."
        )
        return [note, *super().notes]

    def ranking(self) -> list[Record]:
        """The descriptors, best first: by accuracy or, on unbalanced classes, by balanced accuracy.

        Returns
        -------
        list of dict
            `accuracy` is the mean over the levels, and `balanced_accuracy` the mean recall of the classes.
            Each has a 95% interval. `ms_per_image` is CPU time, without decoding.
        """
        rows = []
        for outcome, mean in zip(self.outcomes, self.accuracy.mean(axis=1).tolist(), strict=True):
            units, weights = self.design.units[outcome.queries], 1 / np.bincount(outcome.truth)[outcome.truth]
            balanced = float(np.nanmean(self.recall(outcome.descriptor)))
            low, high = interval(mean, outcome.scores, units)
            balanced_low, balanced_high = interval(balanced, outcome.scores, units, weights)
            rows.append(
                {
                    "descriptor": outcome.descriptor,
                    "spec": outcome.spec,
                    "accuracy": mean,
                    "low": float(low),
                    "high": float(high),
                    "balanced_accuracy": balanced,
                    "balanced_low": float(balanced_low),
                    "balanced_high": float(balanced_high),
                    "length": outcome.length,
                    "ms_per_image": 1000 * outcome.seconds_per_image,
                }
            )
        measure = "accuracy" if self.balanced else "balanced_accuracy"
        return sorted(rows, key=lambda row: -row[measure])

    def recall(self, descriptor: str) -> Doubles:
        """The percentage of right decisions about each class.

        Parameters
        ----------
        descriptor : str
            One of `descriptors`.

        Returns
        -------
        (n_classes,) ndarray
            In the order of `data.classes`; NaN for a class with no test image.
        """
        counts = self._outcome(descriptor).counts
        totals = counts.sum(axis=1)
        return np.asarray(100 * counts.diagonal() / np.where(totals, totals, np.nan))

    def confusion(self, descriptor: str) -> Doubles:
        """The confusion matrix.

        Parameters
        ----------
        descriptor : str
            One of `descriptors`.

        Returns
        -------
        (n_classes, n_classes) ndarray
            The percentage of each true class's decisions (a row) that went to each class (a column).
        """
        counts = self._outcome(descriptor).counts
        return np.asarray(100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    def worst_confusions(self, descriptor: str, count: int = 3) -> list[Confusion]:
        """The largest cells off the confusion matrix's diagonal.

        Parameters
        ----------
        descriptor : str
            One of `descriptors`.
        count : int
            How many to give at most.

        Returns
        -------
        list of Confusion
            Each has `true`, `predicted`, `percent`, and the indices in `data` of a `query` and a `reference`.
        """
        outcome, errors, names = self._outcome(descriptor), self.confusion(descriptor), self.data.classes
        np.fill_diagonal(errors, 0)
        worst, cells = [], np.flatnonzero(errors)
        for cell in cells[np.argsort(-errors.flat[cells], kind="stable")[:count]]:
            true, predicted = divmod(int(cell), len(names))
            has_rival = (outcome.rivals >= 0) & (self.design.classes[outcome.rivals] == predicted)
            example = np.argmax((outcome.truth == true) * (1 - outcome.scores) * (1 + 1e6 * has_rival))
            reference = (
                outcome.rivals[example] if has_rival[example] else np.argmax(self.design.classes == predicted)
            )
            query, percent = int(outcome.queries[example]), float(errors[true, predicted])
            worst.append(Confusion(names[true], names[predicted], percent, query, int(reference)))
        return worst

    @property
    def ranking_title(self) -> str:
        return "Ranking"

    def _ranking_table(self) -> Table:
        balanced = "" if self.balanced else "balanced_"
        measures = dict.fromkeys([f"{balanced}accuracy", "accuracy"])
        rows = []
        for row in self.ranking():
            first, *others = (figure(row[measure]) for measure in measures)
            reach = f"{row[f'{balanced}low']:.1f} – {row[f'{balanced}high']:.1f}"
            rows.append(
                [row["descriptor"], first, reach, *others, str(row["length"]), f"{row['ms_per_image']:.2f}"]
            )
        first, *others = (measure.replace("_", " ").capitalize() for measure in measures)
        columns = ["Descriptor", first, "95% interval", *others, "Features", "CPU ms an image"]
        return Table(self.ranking_title, columns, rows)

    def _matrix_tables(self) -> list[Table]:
        if self.matrix is None:
            return []
        rows = [
            [descriptor, str(level), *map(figure, accuracies)]
            for descriptor, square in zip(self.descriptors, self.matrix, strict=True)
            for level, accuracies in zip(self.levels, square, strict=True)
        ]
        title = "Accuracy (%) by training scale and test scale"
        return [
            Table(title, ["Descriptor", "Trained at", *map(str, self.levels)], rows, n_labels=2, detail=True)
        ]

    def _plot(self, narrow: bool) -> "Figure":
        """Each descriptor's accuracy at each level."""
        from texcore import plots

        return plots.curves(
            [plots.Panel(self.axis, self.levels, self.accuracy)],
            self.descriptors,
            title=self.heading,
            narrow=narrow,
        )

    def _extras(self) -> Record:
        extra: Record = {
            "accuracy": self.records(),
            "ranking": self.ranking(),
            "majority_share": self.majority_share,
            "confusion": {name: self.confusion(name).tolist() for name in self.descriptors},
        }
        if self.matrix is not None:
            extra["matrix"] = [
                {"descriptor": name, "train_scale": train, "test_scale": test, "accuracy": accuracy}
                for name, square in zip(self.descriptors, self.matrix.tolist(), strict=True)
                for train, accuracies in zip(self.levels, square, strict=True)
                for test, accuracy in zip(self.levels, accuracies, strict=True)
            ]
        return extra

    def _cells(self, level_key: str, **settings: Any) -> list[Record]:
        return [
            {"descriptor": name, **settings, level_key: level, "accuracy": accuracy}
            for name, row in zip(self.descriptors, self.accuracy.tolist(), strict=True)
            for level, accuracy in zip(self.levels, row, strict=True)
        ]

    def _outcome(self, descriptor: str) -> Outcome:
        return self.outcomes[
            self.descriptors.index(options.choice("descriptor", descriptor, self.descriptors))
        ]
