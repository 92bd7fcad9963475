"""Vácha and Haindl's experiment: a few random training images a class, tested at every scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore.datasets import Dataset, Value, load, rescaled
from texcore.evaluation._design import Design, require_classes
from texcore.evaluation._draws import Lookup, Tally, draw, most_shots, run_draws
from texcore.evaluation._features import Extractor, FeatureCache, Progress
from texcore.evaluation._lineup import Lineup
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._result import Classification, Record
from texcore.evaluation._scale import Data
from texcore.evaluation._scale_choice import Scales, choose_scales
from texcore.evaluation._table import Table, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOTS = (1, 2, 3, 4, 5, 6)
SPREADS = ("training", "collection")
MAX_SHOTS = 100
MAX_DRAWS = 100_000


def few_shot(
    data: Data,
    descriptors: Descriptors = None,
    *,
    shots: int | Iterable[int] | None = None,
    draws: int = 1000,
    train_scale: Value | None = None,
    test_scales: Iterable[Value] | None = None,
    rescale: bool | None = None,
    spreads: str = "training",
    matrix: bool = True,
    dictionary_draws: int = 3,
    seed: int = 0,
    cache: FeatureCache | None = None,
    progress: Progress | None = None,
) -> "FewShotResult":
    """Classify by 1-NN from a few random training images a class, over many draws.

    Training images come from one scale. No image of a drawn one's view, group or picture is tested.

    Parameters
    ----------
    data : Dataset, str or path
        Labelled images, or anything that `datasets.load` opens.
    descriptors : str, callable, Descriptor, Method, or a list or dict of these, optional
        The rows to compare; a dict's keys name them. By default, `lbp`, `blobs`, `car` and `scale_ladder`.
    shots : int or list of int, optional
        Training images a class. By default 1 to 6, or as many of those as the smallest class allows.
    draws : int
        How many random choices of them to average. All descriptors get the same ones.
    train_scale : number or str, optional
        By default the database's customary one, or else the lowest.
    test_scales : list, optional
        By default the database's customary ones, or else all.
    rescale : bool, optional
        Make scales from 100% to 50% with `datasets.rescaled`. By default, where the data has one or none.
    spreads : {"training", "collection"}
        What a distance that standardises features is fitted on: each draw's training images or, as in the
        paper, all images, test images included. It is then given no labels.
    matrix : bool
        Repeat the fewest shots from every test scale.
    dictionary_draws : int
        How many of the draws a descriptor gets if it learns its features, and so extracts again for each.
    seed : int
        Sets the draws.
    cache : FeatureCache, optional
        Shares decoded images and features with other calls.
    progress : callable, optional
        Called with the label of the descriptor at work and the share of the experiment that is done.

    Returns
    -------
    FewShotResult
        Accuracy by number of training images and test scale.

    References
    ----------
    .. [1] P. Vácha and M. Haindl, "Texture recognition under scale and illumination variations", Journal of
           Information and Telecommunication 8:1, 130–148, 2024, Tables 2 and 3.

    Examples
    --------
    >>> data = load("demo").subset(["brick", "cord", "sand"])
    >>> few_shot(data, "lbp", shots=[1, 3], draws=20).by_shots.shape
    (1, 2, 5)
    """
    draws = options.integer("draws", draws, 1, MAX_DRAWS)
    dictionary_draws = min(options.integer("dictionary_draws", dictionary_draws, 1, MAX_DRAWS), draws)
    spreads = options.choice("spreads", spreads, SPREADS)
    seed = options.integer("seed", seed, 0, 2**32)
    scales = choose_scales(_with_scales(load(data), rescale), train_scale, test_scales)
    lineup = Lineup(descriptors, scales.data, cache, progress, one_seed=True)
    design = Design(scales.data, lineup.pictures)
    notes = [*design.notes, *scales.notes]
    counts = _shots(design, scales.training(scales.train), shots, notes)
    plan = {scales.train: counts}
    if matrix and (
        short := [s for s in scales.tests if most_shots(design, scales.training(s)).min() < counts[0]]
    ):
        notes.append(f"No scale matrix: a class has too few images at scale {short[0]} to train on.")
        matrix = False
    plan |= {scale: counts[:1] for scale in scales.tests if matrix and scale not in plan}
    chosen = {scale: draw(design, scales.training(scale), max(plan[scale]), draws, seed) for scale in plan}
    outcomes, by_shots, squares = [], [], []
    for extractor in lineup:
        n_draws = dictionary_draws if extractor.candidate.learns_features else draws
        drawn = {scale: images[:n_draws] for scale, images in chosen.items()}
        tally = Tally(design)
        accuracies = _accuracies(extractor, design, scales, plan, drawn, spreads == "collection", tally)
        outcomes.append(tally.outcome(extractor))
        by_shots.append(np.array(accuracies[scales.train]))
        if matrix:
            squares.append([np.nanmean(accuracies[scale][0], axis=0) for scale in scales.tests])
    if learners := [row.label for row in lineup.rows if row.learns_features]:
        notes.append(f"Only {dictionary_draws} draws, each with its own fit: {'; '.join(learners)}.")
    if spreads == "collection":
        notes.append(
            "As in the paper, distances were fitted on all images, test images included, without labels."
        )
    settings = {"train_scale": scales.train, "test_scales": scales.tests, "shots": counts}
    return FewShotResult(
        design,
        settings | {"draws": draws, "spreads": spreads, "seed": seed},
        [*lineup.notes, *notes],
        outcomes,
        scales.tests,
        np.array([np.nanmean(accuracy[0], axis=0) for accuracy in by_shots]),
        np.array(squares) if matrix else None,
        by_shots,
    )


def _with_scales(data: Dataset, rescale: bool | None) -> Dataset:
    require_classes(data)
    labelled = "scale" in data.conditions
    if options.flag(
        "rescale", not (labelled and len(data.values("scale")) > 1) if rescale is None else rescale
    ):
        return rescaled(data)
    if labelled:
        return data
    whole = data.take(np.arange(len(data)))
    whole.conditions["scale"] = np.ones(len(data), int)
    return whole


def _shots(design: Design, pool: Array, given: int | Iterable[int] | None, notes: list[str]) -> list[int]:
    limits = most_shots(design, pool)
    if given is None:
        counts = [count for count in SHOTS if count <= max(limits.min(), 1)]
        if len(counts) < len(SHOTS):
            notes.append(
                f"Class {design.data.classes[limits.argmin()]!r} allows at most {counts[-1]}-shot training."
            )
    else:
        counts = sorted(
            {
                options.integer("shots", count, 1, MAX_SHOTS)
                for count in options.several("shots", given, MAX_SHOTS)
            }
        )
    if counts[-1] > limits.min():
        raise ValueError(design.too_few(int(limits.argmin()), counts[-1]))
    return counts


def _accuracies(
    extractor: Extractor,
    design: Design,
    scales: Scales,
    plan: dict[Value, list[int]],
    drawn: dict[Value, Array],
    collection: bool,
    first: Tally,
) -> dict[Value, list[Doubles]]:
    """Accuracy by draw and test scale, for each scale and number of shots. Only the `first` is tallied."""
    levels = np.full(len(scales.data), -1)
    for level, scale in enumerate(scales.tests):
        levels[scales.tested(scale)] = level
    share = 1 / sum(map(len, plan.values()))
    if not extractor.candidate.learns_features:
        share /= 2
        with extractor.step(0.5):
            extractor.features(np.arange(len(levels)))
    accuracies: dict[Value, list[Doubles]] = {}
    for scale, counts in plan.items():
        table = Lookup(extractor, scales.training(scale), collection)
        for count in counts:
            with extractor.step(share):
                trainings = drawn[scale][:, :count].reshape(len(drawn[scale]), -1)
                accuracy = run_draws(
                    extractor, design, trainings, levels, table, None if accuracies else first
                )
            if np.isnan(accuracy).all(axis=0).any():
                raise ValueError(
                    f"with {count} training image(s) a class, a test scale has no image left outside their "
                    "groups and views; use fewer shots, or other test scales"
                )
            accuracies.setdefault(scale, []).append(accuracy)
    return accuracies


@dataclass(frozen=True, repr=False, eq=False)
class FewShotResult(Classification):
    """What `few_shot` returns: a `Classification` by test scale, from the fewest training images.

    Attributes
    ----------
    shots : list of int
        The numbers of training images a class.
    by_shots : (n_descriptors, n_shots, n_levels) ndarray
        Mean accuracy from each.
    per_draw : list of (n_shots, n_draws, n_levels) ndarray
        Each descriptor's accuracy in each draw.
    """

    protocol = "few-shot"
    axis = "Test scale"
    per_draw: Sequence[Doubles]

    @property
    def shots(self) -> list[int]:
        return list(self.settings["shots"])

    @property
    def ranking_title(self) -> str:
        return f"Ranking, {self.shots[0]}-shot"

    @property
    def by_shots(self) -> Doubles:
        """Mean accuracy by descriptor, shots and test scale."""
        return np.array([np.nanmean(accuracy, axis=1) for accuracy in self.per_draw])

    def _records(self) -> list[Record]:
        return [
            {
                "descriptor": name,
                "shots": count,
                "train_scale": self.settings["train_scale"],
                "test_scale": scale,
            }
            | _statistics(draws[:, level])
            for name, accuracy in zip(self.descriptors, self.per_draw, strict=True)
            for count, draws in zip(self.shots, accuracy, strict=True)
            for level, scale in enumerate(self.levels)
        ]

    def summary(self) -> list[Record]:
        """Average the accuracy over all test scales.

        Returns
        -------
        list of dict
            `descriptor`, `shots`, and the mean `accuracy` and standard `deviation` over the `draws`.
        """
        return [
            {"descriptor": name, "shots": count}
            | _statistics(np.ma.masked_invalid(draws).mean(axis=1).filled(np.nan))
            for name, accuracy in zip(self.descriptors, self.per_draw, strict=True)
            for count, draws in zip(self.shots, accuracy, strict=True)
        ]

    def _tables(self) -> list[Table]:
        cells = iter(f"{row['accuracy']:.1f} ±{row['deviation']:.1f}" for row in self.summary())
        main = Table(
            "Accuracy (%) over all test scales, by training images a class",
            ["Descriptor", "Features", *map(str, self.shots)],
            [
                [outcome.descriptor, str(outcome.length), *(next(cells) for _ in self.shots)]
                for outcome in self.outcomes
            ],
            "1-NN; mean ± deviation over {draws} draws from scale {train_scale}.".format(**self.settings),
        )
        by_scale = [
            Table(
                f"Accuracy (%) at each test scale, {count}-shot",
                ["Descriptor", *map(str, self.levels)],
                [[name, *map(figure, row)] for name, row in zip(self.descriptors, accuracy, strict=True)],
                detail=count != self.shots[0],
            )
            for count, accuracy in zip(self.shots, self.by_shots.swapaxes(0, 1), strict=True)
            if len(self.levels) > 1
        ]
        return [
            main,
            *by_scale,
            self._ranking_table(),
            *self._matrix_tables(),
        ]

    def _plot(self, narrow: bool) -> "Figure":
        """Accuracy against scale, for the fewest and the most training images."""
        from texcore import plots

        panels = [
            plots.Panel(self.axis, self.levels, self.by_shots[:, index], f"{self.shots[index]} a class")
            for index in sorted({0, len(self.shots) - 1})
        ]
        return plots.curves(panels, self.descriptors, title=self.heading, narrow=narrow)

    def _extras(self) -> Record:
        return super()._extras() | {"summary": self.summary()}


def _statistics(accuracies: Doubles) -> Record:
    scored = accuracies[~np.isnan(accuracies)]
    return {"accuracy": float(scored.mean()), "deviation": float(scored.std()), "draws": len(scored)}
