"""A sweep of synthetic changes, for images that have no condition labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from texcore.datasets import SWEEP, UNCHANGED, Dataset, ScalePlan, altered, load
from texcore.evaluation._classify import classify
from texcore.evaluation._design import SOURCE_VIEW, Design
from texcore.evaluation._features import FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._result import Classification, Record
from texcore.evaluation._scale import Data
from texcore.evaluation._table import Table, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NEUTRAL = {"zoom": 1, "gain": 1, "gamma": 1}


def sweep(
    data: Data,
    descriptors: Descriptors = None,
    *,
    changes: Iterable[str] | None = None,
    side: int = 512,
    seed: int = 0,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "SweepResult":
    """Classify, by 1-NN from unchanged photographs, copies of others under synthetic changes.

    The photographs, or their groups, are dealt into five folds, and each fold's copies are classified against
    the other folds' unchanged images. `datasets.altered` makes the copies.

    Parameters
    ----------
    data : Dataset, str or path
        Labelled images, or anything that `datasets.load` opens.
    descriptors : str, callable, Descriptor, Method, or a list or dict of these, optional
        The rows to compare; a dict's keys name them. By default, `lbp`, `blobs`, `car` and `scale_ladder`.
    changes : list of str, optional
        Some of zoom, rotation, gain, gamma, cast, blur and noise. By default, all that apply.
    side : int
        Only a central square of each photograph is described: 70% of its shorter side, or this if less.
    seed : int
        Sets the noise.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    SweepResult
        Accuracy under each change.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"], scale=6)
    >>> sweep(data, "lbp", changes=["gain"]).levels
    ['none', 'gain 0.5', 'gain 1.5']
    """
    data = load(data)
    views = Design(data).views
    copies = altered(data, changes, side=side, seed=seed)
    copies.conditions[SOURCE_VIEW] = views[copies.photographs]
    lineup = Lineup(descriptors, copies, cache, progress)
    design = Design(copies, lineup.pictures)
    queries, unchanged = np.flatnonzero(design.testable), np.flatnonzero(copies.column("change") == UNCHANGED)
    folds = design.folds(unchanged, queries)
    outcomes = [classify(extractor, design, folds, queries) for extractor in lineup]
    n_variants, sides = len(copies) // len(unchanged), lineup.survey.shapes[:, 0]
    window = " to ".join(f"{size}x{size}" for size in np.unique([sides.min(), sides.max()]))
    note = (
        f"Only the central {window} pixels of each image are described and timed: "
        f"70% of its shorter side, and at most side={side}."
    )
    variants = zip(
        copies.column("change")[:n_variants].tolist(), copies.column("amount").tolist(), strict=False
    )
    return SweepResult(
        design,
        {"side": side, "seed": seed},
        [*design.notes, note, *lineup.notes],
        outcomes,
        [change if change == UNCHANGED else f"{change} {amount:g}" for change, amount in variants],
        np.array([100 * outcome.scores.reshape(-1, n_variants).mean(axis=0) for outcome in outcomes]),
        None,
    )


@dataclass(frozen=True, repr=False, eq=False)
class SweepResult(Classification):
    """What `sweep` returns: a `Classification` whose levels are the changes, after the unchanged images.

    Attributes
    ----------
    changes : list of str
        The kinds of change that were made.
    """

    protocol = "sweep"
    axis = "Change"
    ranking_title = "Ranking, over all synthetic changes"

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(self.data.column("change")[1 : len(self.levels)].tolist()))

    def zooms(self) -> Dataset:
        """Take the unchanged and the zoomed copies, for the protocols that need scales.

        Returns
        -------
        Dataset
            With the zoom as its scale.
        """
        zooms = self.data.subset(change=[UNCHANGED, "zoom"])
        zooms.conditions["scale"] = np.where(zooms.column("change") == UNCHANGED, 1, zooms.column("amount"))
        zooms.plan = ScalePlan(1, tuple(zooms.values("scale")))
        return zooms

    def _records(self) -> list[Record]:
        change, amount = (
            self.data.column(name)[: len(self.levels)].tolist() for name in ("change", "amount")
        )
        return [
            {
                "descriptor": name,
                "change": change[level],
                "amount": amount[level],
                "accuracy": accuracy,
                "synthetic": True,
            }
            for name, row in zip(self.descriptors, self.accuracy.tolist(), strict=True)
            for level, accuracy in enumerate(row)
        ]

    def _tables(self) -> list[Table]:
        kinds = [UNCHANGED, *self.changes]
        means = np.array([self.accuracy[:, self._levels_of(kind)].mean(axis=1) for kind in kinds]).T
        amounts = "; ".join(f"{change} {', '.join(map(str, SWEEP[change]))}" for change in self.changes)
        main = Table(
            "1-NN accuracy (%) under synthetic changes",
            ["Descriptor", *kinds],
            [[name, *map(figure, row)] for name, row in zip(self.descriptors, means, strict=True)],
            f"Means over these amounts: {amounts}.",
        )
        each = Table(
            "1-NN accuracy (%) at each amount of synthetic change",
            ["Change", *self.descriptors],
            [
                [str(level), *map(figure, row)]
                for level, row in zip(self.levels, self.accuracy.T, strict=True)
            ],
            detail=True,
        )
        return [main, self._ranking_table(), each]

    def _plot(self, narrow: bool) -> "Figure":
        """A panel for each kind of change."""
        from texcore import plots

        panels = []
        for change in self.changes:
            amounts = np.array([_NEUTRAL.get(change, 0), *SWEEP[change]])
            order = amounts.argsort()
            levels = np.array([0, *self._levels_of(change)])[order]
            panels.append(
                plots.Panel(change, [f"{amount:g}" for amount in amounts[order]], self.accuracy[:, levels])
            )
        return plots.curves(panels, self.descriptors, title=self.heading, narrow=narrow)

    def _levels_of(self, change: str) -> list[int]:
        return [
            int(level) for level in np.flatnonzero(self.data.column("change")[: len(self.levels)] == change)
        ]
