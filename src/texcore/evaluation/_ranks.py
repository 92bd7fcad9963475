"""Uhl and Wimmer's rank measures: how near an image lies to its other scales, views and lights."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from texcore._core.arrays import Array
from texcore.datasets import Value, load
from texcore.evaluation._classify import fitted_state, needed_folds
from texcore.evaluation._design import Design
from texcore.evaluation._features import Extractor, FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._measures import ranks_of, rating
from texcore.evaluation._methods import Descriptors, as_methods
from texcore.evaluation._result import Record, Result
from texcore.evaluation._scale import Data, scale_invariance
from texcore.evaluation._scale_choice import Scales, choose_scales
from texcore.evaluation._table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = {
    "RoSS": "the same view at another scale",
    "RoSVS": "the same class and light from other viewpoints",
    "RoSIS": "the same class and viewpoint under other lights",
    "RoS": "every other view of the same class",
}


def rank_measures(
    data: Data,
    descriptors: Descriptors = None,
    *,
    train_scale: Value | None = None,
    test_scales: Iterable[Value] | None = None,
    ties: str = "nearest",
    neighbours: int | None = None,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "RankResult":
    """Rank each image's other scales, viewpoints and lights by their distance from it.

    For each training image, one test scale's images are put in order of distance. RoSS, RoSVS, RoSIS and RoS
    are the median ranks of certain images in those orders, as far as the data's columns identify them. Except
    in RoSS, the image's own view and group are first taken out. No fit sees the image that is ranked from.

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
        As in `scale_invariance`, whose inverted accuracy is compared with RoS.
    neighbours : int, optional
        Likewise.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    RankResult
        The measures of each descriptor at each test scale.

    References
    ----------
    .. [1] A. Uhl and G. Wimmer, "A systematic evaluation of the scale invariance of texture recognition
           methods", section 5.2.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"])
    >>> sorted(rank_measures(data, "lbp", test_scales=[6, 2]).ratings()[0])
    ['descriptor', 'illumination', 'scale', 'viewpoint']
    """
    scales = choose_scales(load(data), train_scale, test_scales)
    cache, descriptors = cache or FeatureCache(), as_methods(descriptors)
    knn = scale_invariance(
        scales.data,
        descriptors,
        train_scale=scales.train,
        test_scales=scales.tests,
        ties=ties,
        neighbours=neighbours,
        cache=cache,
        progress=progress,
    )
    lineup = Lineup(descriptors, scales.data, cache, None)
    records = [
        {"descriptor": extractor.candidate.label, "train_scale": scales.train, "test_scale": scale}
        | medians
        | {"inverted_accuracy": 100 / accuracy if accuracy else None}
        for extractor, accuracies in zip(lineup, knn.accuracy.tolist(), strict=True)
        for scale, medians, accuracy in zip(
            scales.tests, _medians(extractor, knn.design, scales), accuracies, strict=True
        )
    ]
    notes = [*knn.design.notes, *scales.notes, *lineup.notes, *lineup.paper_notes] + [
        f"No {name}: no column identifies {what}."
        for name, what in MEASURES.items()
        if all(record[name] is None for record in records)
    ]
    return RankResult(knn.design, knn.settings, notes, records)


def _medians(extractor: Extractor, design: Design, scales: Scales) -> list[Record]:
    """Each test scale's measures, averaged over the descriptor's seeds."""
    training, ranks = scales.training(scales.train), defaultdict[tuple[Value, str, int], list[Array]](list)
    for fold in needed_folds(extractor, design.folds(training, training), paper=True):
        features, anchors = (
            extractor.features(np.arange(len(scales.data)), fold.fitted),
            training[fold.positions],
        )
        distance, labels = features.descriptor.distance, scales.data.labels[fold.fitted]
        for run in range(extractor.candidate.seeds):
            state = fitted_state(distance, features.rows(fold.fitted, run), labels)
            for scale in scales.tests:
                tested = scales.tested(scale)
                apart = distance(features.rows(tested, run), features.rows(anchors, run), state).T
                related, wanted = _targets(design, anchors, tested)
                for name, targets in wanted.items():
                    if targets.any() and (name != "RoSS" or scale != scales.train):
                        ranks[scale, name, run].append(
                            ranks_of(apart, targets, None if name == "RoSS" else related)
                        )

    def median(scale: Value, name: str) -> float | None:
        runs = [ranks[scale, name, run] for run in range(extractor.candidate.seeds)]
        return float(np.mean([np.median(np.concatenate(run)) for run in runs])) if runs[0] else None

    return [{name: median(scale, name) for name in MEASURES} for scale in scales.tests]


def _targets(design: Design, training: Array, tested: Array) -> tuple[Array, dict[str, Array]]:
    """Which tested images are related to each training image, and which ones each measure ranks."""

    def same(column: Array) -> Array:
        return np.asarray(column[training, None] == column[tested])

    twin = np.zeros((len(training), len(tested)), bool)
    twin[design.twins(training, tested)] = True
    related = design.related(training, tested)
    others = same(design.classes) & ~related
    wanted = {"RoSS": twin, "RoS": others}
    if {"viewpoint", "illumination"} <= design.data.conditions.keys():
        viewpoint, light = same(design.data.column("viewpoint")), same(design.data.column("illumination"))
        wanted |= {"RoSVS": others & light & ~viewpoint, "RoSIS": others & viewpoint & ~light}
    return related, wanted


@dataclass(frozen=True, repr=False, eq=False)
class RankResult(Result):
    """What `rank_measures` returns: each descriptor's measures at each test scale. Lower is better.

    Attributes
    ----------
    descriptors : list of str
        The rows' labels.
    """

    protocol = "ranks"
    rows: Sequence[Record]

    @property
    def descriptors(self) -> list[str]:
        return list(dict.fromkeys(row["descriptor"] for row in self.rows))

    def _records(self) -> list[Record]:
        return [dict(row) for row in self.rows]

    def measure(self, name: str) -> Array:
        """Give one measure as an array.

        Parameters
        ----------
        name : {"RoSS", "RoSVS", "RoSIS", "RoS", "inverted_accuracy"}
            The measure.

        Returns
        -------
        (n_descriptors, n_test_scales) ndarray
            NaN where the data gives none.
        """
        return np.array([row[name] for row in self.rows], float).reshape(len(self.descriptors), -1)

    def ratings(self) -> list[Record]:
        """Rate each kind of invariance, as in the paper's Table 5, which gives no rule.

        Scale is rated by RoSS at the test scale where it is worst, viewpoint by RoSVS and illumination by
        RoSIS, both at the training scale. With m images a class at that scale, a rank up to (m + 1) / 2 earns
        `+`, one up to m earns `o`, and a higher one `-`.

        Returns
        -------
        list of dict
            `descriptor`, `scale`, `viewpoint` and `illumination`.
        """
        train = self.settings["train_scale"]
        class_size = float(np.median(np.bincount(self.design.classes[self.data.column("scale") == train])))
        ratings = []
        for descriptor in self.descriptors:
            record: Record = {"descriptor": descriptor}
            for kind, name in (("scale", "RoSS"), ("viewpoint", "RoSVS"), ("illumination", "RoSIS")):
                ranks = [
                    row[name]
                    for row in self.rows
                    if row["descriptor"] == descriptor and row[name] is not None
                    if kind == "scale" or row["test_scale"] == train
                ]
                record[kind] = rating(max(ranks), class_size) if ranks else None
            ratings.append(record)
        return ratings

    def agreement(self) -> float | None:
        """Correlate RoS with inverted accuracy, over all descriptors and scales.

        Returns
        -------
        float or None
            Spearman's correlation; None with fewer than three pairs, or where nothing varies.
        """
        pairs = np.array([self.measure("RoS").ravel(), self.measure("inverted_accuracy").ravel()])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if pairs.shape[1] < 3 or not np.ptp(pairs, axis=1).all():
            return None
        ranks = ranks_of(pairs, np.ones(pairs.shape, bool)).reshape(2, -1)
        return float(np.corrcoef(ranks).flat[1])

    def _tables(self) -> list[Table]:
        tables = [
            self._table(name, f"{name} at each test scale", f"Median rank of {what}; lower is better.")
            for name, what in self._present().items()
        ]
        agreement = self.agreement()
        caption = "" if agreement is None else f"Its rank correlation with RoS is {agreement:.2f}."
        tables.append(self._table("inverted_accuracy", "Inverted k-NN accuracy, 1/A", caption, digits=2))
        ratings = self.ratings()
        columns = [name for name, cell in ratings[0].items() if cell is not None]
        rows = [[record[name] for name in columns] for record in ratings]
        rule = (
            "By the worst RoSS, and by RoSVS and RoSIS at the training scale. "
            "With m images a class: + up to rank (m + 1)/2, o up to m, - beyond."
        )
        return [*tables, Table("Invariance", [name.capitalize() for name in columns], rows, rule)]

    def _plot(self, narrow: bool) -> "Figure":
        """A panel for each measure, and one for inverted accuracy."""
        from texcore import plots

        titles = {name: name for name in self._present()} | {"inverted_accuracy": "1 / accuracy"}
        scales = self.settings["test_scales"]
        panels = [
            plots.Panel("Test scale", scales, self.measure(name), title) for name, title in titles.items()
        ]
        return plots.curves(panels, self.descriptors, title=self.heading, narrow=narrow, percent=False)

    def _extras(self) -> Record:
        return {"ranks": self.records(), "ratings": self.ratings(), "agreement": self.agreement()}

    def _present(self) -> dict[str, str]:
        return {name: what for name, what in MEASURES.items() if np.isfinite(self.measure(name)).any()}

    def _table(self, name: str, title: str, caption: str, digits: int = 1) -> Table:
        values = self.measure(name)
        used = np.flatnonzero(np.isfinite(values).any(axis=0))
        rows = [
            [descriptor, *("" if np.isnan(value) else f"{value:.{digits}f}" for value in row[used])]
            for descriptor, row in zip(self.descriptors, values, strict=True)
        ]
        return Table(
            title, ["Descriptor", *(str(self.settings["test_scales"][i]) for i in used)], rows, caption
        )
