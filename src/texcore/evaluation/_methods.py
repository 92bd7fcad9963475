"""The rows of an experiment: descriptors, each with a label and a number of runs."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore.catalogue import CATALOGUE
from texcore.datasets import Dataset
from texcore.descriptor import Descriptor

Describer: TypeAlias = str | Descriptor | Callable[..., ArrayLike]

DEFAULT_DESCRIPTORS = ("lbp", "blobs", "car", "scale_ladder")
MAX_SEEDS = 100


@dataclass(frozen=True)
class Method:
    """A row of an experiment. Results of a descriptor that learns a dictionary are averaged over `seeds`.

    A row that `needs_colour` is left out on grey images.
    """

    label: str
    descriptor: Describer
    seeds: int = 1
    needs_colour: bool = False


Descriptors: TypeAlias = Describer | Iterable[Describer | Method] | Mapping[str, Describer] | None


@dataclass(frozen=True)
class Candidate:
    """A method made ready to run, on a private descriptor that has learned nothing."""

    label: str
    descriptor: Descriptor
    seeds: int
    given: Describer

    @property
    def learns_features(self) -> bool:
        return bool(self.descriptor.entry and self.descriptor.entry.learn)


def candidates(
    descriptors: Descriptors, data: Dataset, *, one_seed: bool = False
) -> tuple[list[Candidate], list[str]]:
    """The rows that can run on this data, under distinct labels, and notes on them."""
    methods = as_methods(descriptors)
    notes = []
    if any(method.needs_colour for method in methods) and np.atleast_3d(data.images[0]).shape[2] < 3:
        skipped = [method.label for method in methods if method.needs_colour]
        methods = [method for method in methods if not method.needs_colour]
        notes.append(f"Left out, as the images are grey: {'; '.join(skipped)}.")
    if not methods:
        raise ValueError("there is no descriptor to evaluate; give one, such as 'lbp'")
    ready, seen = [], Counter[str]()
    for method in methods:
        descriptor = _unfitted(method.descriptor)
        label = method.label or descriptor.spec
        seen[label] += 1
        candidate = Candidate(
            label if seen[label] == 1 else f"{label} ({seen[label]})", descriptor, 1, method.descriptor
        )
        seeds = options.integer("seeds", method.seeds, 1, MAX_SEEDS)
        ready.append(
            replace(candidate, seeds=seeds) if candidate.learns_features and not one_seed else candidate
        )
    return ready, notes


def as_methods(descriptors: Descriptors) -> list[Method]:
    if descriptors is None:
        descriptors = [name for name in DEFAULT_DESCRIPTORS if name in CATALOGUE]
    if isinstance(descriptors, Mapping):
        return [Method(str(label), given) for label, given in descriptors.items()]
    rows = (
        descriptors
        if isinstance(descriptors, Iterable) and not isinstance(descriptors, str)
        else [descriptors]
    )
    return [
        row if isinstance(row, Method) else Method(row if isinstance(row, str) else "", row) for row in rows
    ]


def _unfitted(given: Describer) -> Descriptor:
    if not isinstance(given, Descriptor):
        return Descriptor(given)
    descriptor = copy.copy(given)
    descriptor.learned, descriptor.distance_state = {}, None
    return descriptor
