"""Training under one fixed condition, and scoring by the values of another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from texcore.datasets import Value, distinct, load
from texcore.evaluation._classify import classify
from texcore.evaluation._design import Design
from texcore.evaluation._features import FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._result import Classification, Record
from texcore.evaluation._scale import Data
from texcore.evaluation._scale_choice import choose_scales
from texcore.evaluation._table import Table, figure


def fixed_condition(
    data: Data,
    descriptors: Descriptors = None,
    *,
    train_where: Mapping[str, Any],
    score_by: str | None = None,
    train_scale: Value | None = None,
    test_scales: Iterable[Value] | None = None,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "FixedResult":
    """Classify by 1-NN from the images of one condition, and score the others by the values of a column.

    Parameters
    ----------
    data : Dataset, str or path
        Labelled images, or anything that `datasets.load` opens.
    descriptors : str, callable, Descriptor, Method, or a list or dict of these, optional
        The rows to compare; a dict's keys name them. By default, `lbp`, `blobs`, `car` and `scale_ladder`.
    train_where : dict
        Columns, each with the value or values that training images have.
    score_by : str, optional
        The column to give accuracy by. By default, the first in `train_where`.
    train_scale : number or str, optional
        Where the data has scales: by default the database's customary one, or else the lowest.
    test_scales : list, optional
        By default the training scale alone, unless the score is by scale.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    FixedResult
        Accuracy at each value of the scoring column.

    References
    ----------
    .. [1] P. Vácha and M. Haindl, "Texture recognition under scale and illumination variations", Journal of
           Information and Telecommunication 8:1, 130–148, 2024, Table 4.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"])
    >>> fixed_condition(data, "lbp", train_where={"illumination": "frontal"}).levels
    ['side', 'top']
    """
    if not isinstance(train_where, Mapping) or not train_where:
        raise TypeError(f"train_where={train_where!r} must name a column and a value, as in {{'tilt': 0}}")
    data, wanted = load(data), {name.casefold(): value for name, value in train_where.items()}
    score_by = score_by.casefold() if score_by else next(iter(wanted))
    data.column(score_by)
    testable = np.ones(len(data), bool)
    if "scale" in wanted and (train_scale is not None or test_scales is not None):
        raise ValueError("train_where names the scale already; leave out train_scale and test_scales")
    if "scale" not in wanted and (
        "scale" in data.conditions or train_scale is not None or test_scales is not None
    ):
        scales = choose_scales(data, train_scale, test_scales)
        if test_scales is None and score_by != "scale":
            scales = choose_scales(data, scales.train, [scales.train])
        data, wanted["scale"] = scales.data, scales.train
        testable = data.matches({"scale": scales.tests})
    lineup = Lineup(descriptors, data, cache, progress)
    design = Design(data, lineup.pictures, split="split" not in wanted)
    meets = data.matches(wanted)
    trains = meets & design.trainable
    condition = ", ".join(
        f"{name}={'+'.join(map(str, distinct(data.column(name)[trains])))}" for name in wanted
    )
    if untrained := sorted(set(data.classes) - set(data.labels[trains])):
        raise ValueError(
            f"class {untrained[0]!r} has no image that meets {wanted}; "
            "choose another condition, or leave the class out"
        )
    notes = design.notes
    training, others = np.flatnonzero(trains), np.flatnonzero(testable & design.testable & ~meets)
    queries = others[design.count_references(others, training) > 0]
    if not len(queries):
        raise ValueError(f"no image is left to test outside the groups and views of those with {condition}")
    if len(queries) < len(others):
        notes.append(
            f"{len(others) - len(queries)} image(s) were not tested: "
            "they share a group or view with every training image of their class."
        )
    levels = distinct(data.column(score_by)[queries])
    folds = design.folds(training, queries)
    outcomes = [classify(extractor, design, folds, queries) for extractor in lineup]
    members = [np.flatnonzero(data.column(score_by) == level) for level in levels]
    return FixedResult(
        design,
        {"train_where": condition, "score_by": score_by},
        [*notes, *lineup.notes],
        outcomes,
        levels,
        np.array([[outcome.accuracy(images) for images in members] for outcome in outcomes]),
        None,
    )


@dataclass(frozen=True, repr=False, eq=False)
class FixedResult(Classification):
    """What `fixed_condition` returns: a `Classification` whose levels are the scoring column's values.

    Attributes
    ----------
    axis : str
        That column's name.
    """

    protocol = "fixed-condition"

    @property
    def axis(self) -> str:
        return str(self.settings["score_by"])

    def _records(self) -> list[Record]:
        return self._cells("value", **self.settings)

    def _tables(self) -> list[Table]:
        rows = [
            [name, *map(figure, row), figure(row.mean())]
            for name, row in zip(self.descriptors, self.accuracy, strict=True)
        ]
        title = f"1-NN accuracy (%) by {self.axis}, trained where {self.settings['train_where']}"
        return [Table(title, ["Descriptor", *map(str, self.levels), "Mean"], rows), self._ranking_table()]
