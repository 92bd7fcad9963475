"""What every experiment returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from texcore._core import options
from texcore._core.arrays import Doubles
from texcore._core.escape import printable
from texcore.datasets import Dataset
from texcore.datasets._values import Value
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
    """An experiment's figures. It prints as tables, in a terminal or a notebook."""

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

    @abstractmethod
    def records(self) -> list[Record]:
        """The main figures, a dictionary for each: the rows of a tidy `pandas.DataFrame`."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """Every table, the main one first."""

    @abstractmethod
    def plot(self, *, narrow: bool = False) -> "Figure":
        """The main figures as a Matplotlib figure. A `narrow` one fits a phone."""

    def to_dict(self) -> Record:
        """Everything, in types that `json.dump` takes."""
        return {
            "format_version": FORMAT_VERSION,
            "protocol": self.protocol,
            "dataset": self.data.name,
            "synthetic": self.data.synthetic,
            "images": len(self.data),
            "classes": self.data.classes,
            "settings": self.settings,
            "notes": self.notes,
        }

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
    """The result of an experiment that classifies. `accuracy` is in percent, by descriptor and level."""

    outcomes: Sequence[Outcome]
    levels: Sequence[Value]
    accuracy: Doubles
    #: Accuracy by descriptor, training level and test level, where it was asked for.
    matrix: Doubles | None

    @property
    @abstractmethod
    def axis(self) -> str:
        """What the levels are values of."""

    @property
    def descriptors(self) -> list[str]:
        return [outcome.descriptor for outcome in self.outcomes]

    def ranking(self) -> list[Record]:
        """The descriptors by falling mean accuracy, with a 95% interval and the CPU time an image."""
        rows = []
        for outcome, mean in zip(self.outcomes, self.accuracy.mean(axis=1).tolist(), strict=True):
            low, high = interval(mean, outcome.scores, self.design.units[outcome.queries])
            rows.append(
                {
                    "descriptor": outcome.descriptor,
                    "spec": outcome.spec,
                    "accuracy": mean,
                    "low": float(low),
                    "high": float(high),
                    "length": outcome.length,
                    "ms_per_image": 1000 * outcome.seconds_per_image,
                }
            )
        return sorted(rows, key=lambda row: -row["accuracy"])

    def confusion(self, descriptor: str) -> Doubles:
        """The percentage of each class's decisions (a row) that went to each class (a column)."""
        outcome = self._outcome(descriptor)
        totals = np.zeros((outcome.votes.shape[1],) * 2)
        np.add.at(totals, outcome.truth, outcome.votes)
        return np.asarray(100 * totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-9))

    def worst_confusions(self, descriptor: str, count: int = 3) -> list[Confusion]:
        """The largest cells off the confusion matrix's diagonal."""
        outcome, errors, names = self._outcome(descriptor), self.confusion(descriptor), self.data.classes
        np.fill_diagonal(errors, 0)
        worst = []
        for cell in np.argsort(-errors, axis=None, kind="stable")[: min(count, np.count_nonzero(errors))]:
            true, predicted = divmod(int(cell), len(names))
            has_rival = (outcome.rivals >= 0) & (self.design.classes[outcome.rivals] == predicted)
            example = np.argmax((outcome.truth == true) * outcome.votes[:, predicted] * (1 + 1e6 * has_rival))
            reference = (
                outcome.rivals[example] if has_rival[example] else np.argmax(self.design.classes == predicted)
            )
            query, percent = int(outcome.queries[example]), float(errors[true, predicted])
            worst.append(Confusion(names[true], names[predicted], percent, query, int(reference)))
        return worst

    @property
    def ranking_title(self) -> str:
        return "Ranking"

    def ranking_table(self) -> Table:
        rows = [
            [
                row["descriptor"],
                figure(row["accuracy"]),
                f"{row['low']:.1f} – {row['high']:.1f}",
                str(row["length"]),
                f"{row['ms_per_image']:.2f}",
            ]
            for row in self.ranking()
        ]
        return Table(
            self.ranking_title,
            ["Descriptor", "Mean accuracy", "95% interval", "Features", "CPU ms an image"],
            rows,
        )

    def matrix_tables(self) -> list[Table]:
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

    def plot(self, *, narrow: bool = False) -> "Figure":
        """Each descriptor's accuracy at each level."""
        from texcore import plots

        return plots.curves(
            [plots.Panel(self.axis, self.levels, self.accuracy)],
            self.descriptors,
            title=self.heading,
            narrow=narrow,
        )

    def to_dict(self) -> Record:
        extra: Record = {
            "accuracy": self.records(),
            "ranking": self.ranking(),
            "confusion": {name: self.confusion(name).tolist() for name in self.descriptors},
        }
        if self.matrix is not None:
            extra["matrix"] = [
                {"descriptor": name, "train_scale": train, "test_scale": test, "accuracy": accuracy}
                for name, square in zip(self.descriptors, self.matrix.tolist(), strict=True)
                for train, accuracies in zip(self.levels, square, strict=True)
                for test, accuracy in zip(self.levels, accuracies, strict=True)
            ]
        return super().to_dict() | extra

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
