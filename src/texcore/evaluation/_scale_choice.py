"""Which scales an experiment trains and tests at."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore.datasets import Dataset, Value, listing
from texcore.evaluation._design import require_classes, sides


@dataclass(frozen=True)
class Scales:
    """The part of a data set that a scale experiment uses."""

    data: Dataset
    train: Value
    tests: list[Value]
    sides: Array

    def training(self, scale: Value) -> Array:
        """The indices of the images that may train at a scale."""
        return np.flatnonzero((self.data.column("scale") == scale) & self.sides[0])

    def tested(self, *scales: Value) -> Array:
        """The indices of the images that may be tested at some scales."""
        return np.flatnonzero(self.data.matches({"scale": scales}) & self.sides[1])

    @property
    def notes(self) -> list[str]:
        return [
            f"Scale {scale} lacks {absent} of the classes, so it compares badly with the others."
            for scale in self.tests
            if (absent := len(self.data.classes) - len(set(self.data.labels[self.tested(scale)])))
        ]


def choose_scales(data: Dataset, train_scale: Any, test_scales: Iterable[Any] | None) -> Scales:
    """The given scales, or else the database's customary ones, or else the lowest against all."""
    if "scale" not in data.conditions:
        raise ValueError(
            f"{data.name} has no scale labels, which this protocol needs; "
            "add a 'scale' column in a manifest, or use the cv, sweep or few-shot protocol"
        )
    present, plan, both = data.values("scale"), data.plan, sides(data)
    trainable, testable = (set(data.column("scale")[side].tolist()) for side in both)
    customary = [scale for scale in (plan.tests if plan else ()) if scale in present]
    usual = customary if len(customary) > 1 else present
    if train_scale is None:
        preferred = [*([plan.train] if plan else []), *usual, *present]
        train_scale = next(scale for scale in preferred if scale in trainable)
    train = data.value("scale", train_scale)
    if test_scales is None:
        tests = [scale for scale in (usual if train in usual else [train, *usual]) if scale in testable]
    else:
        several = isinstance(test_scales, Iterable) and not isinstance(test_scales, str)
        given = test_scales if several else [test_scales]
        tests = list(dict.fromkeys(data.value("scale", scale) for scale in given))
    if not tests or not testable.issuperset(tests):
        problem = "has a scale with no image in the test split" if tests else "is empty"
        raise ValueError(f"test_scales {problem}; choose from {listing(s for s in present if s in testable)}")
    chosen = data.matches({"scale": [train, *tests]})
    if plan and plan.classes and len({train, *tests}) > 1:
        chosen &= np.isin(data.labels, plan.classes)
    scales = Scales(data.take(chosen), train, tests, both[:, chosen])
    require_classes(scales.data)
    if untrained := sorted(set(scales.data.classes) - set(scales.data.labels[scales.training(train)])):
        raise ValueError(
            f"class {untrained[0]!r} has no image at the training scale {train}; "
            "choose another scale, or leave the class out"
        )
    return scales
