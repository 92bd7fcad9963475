"""The rows of an experiment: descriptors, each with a label and a number of runs."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._core import options
from texcore.datasets import Dataset
from texcore.descriptor import Descriptor
from texcore.spec import format_spec, parse_spec

Describer: TypeAlias = str | Descriptor | Callable[..., ArrayLike]

DEFAULT_DESCRIPTORS = ("lbp", "blobs", "car", "scale_ladder")
MAX_SEEDS = 100


@dataclass(frozen=True)
class Method:
    """A row of an experiment. Results of a descriptor that learns a dictionary are averaged over `seeds`.

    A row that `needs_colour` is left out on grey images. An `eight_bit` row's spec is written for such
    images: on others it drops its `value_range` or, having none to drop, is left out.
    """

    label: str
    descriptor: Describer
    seeds: int = 1
    needs_colour: bool = False
    eight_bit: bool = False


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
    methods, notes = _suited(as_methods(descriptors), data)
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
        descriptors = DEFAULT_DESCRIPTORS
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


def _suited(methods: list[Method], data: Dataset) -> tuple[list[Method], list[str]]:
    """A suite's rows as this kind of image allows them."""
    if not any(method.needs_colour or method.eight_bit for method in methods):
        return methods, []
    image = np.atleast_3d(data.images[0])
    kept, remarks = [], defaultdict[str, list[str]](list)
    for method in methods:
        if method.needs_colour and image.shape[2] < 3:
            remarks["Left out, as the images are grey"].append(method.label)
        elif method.eight_bit and image.dtype != np.uint8:
            name, settings = parse_spec(str(method.descriptor))
            if settings.pop("value_range", None):
                kept.append(replace(method, descriptor=format_spec(name, settings)))
                remarks["Run on standardised images, as these are not 8-bit"].append(method.label)
            else:
                remarks["Left out, as the images are not 8-bit"].append(method.label)
        else:
            kept.append(method)
    return kept, [f"{remark}: {'; '.join(labels)}." for remark, labels in remarks.items()]


def _unfitted(given: Describer) -> Descriptor:
    if not isinstance(given, Descriptor):
        return Descriptor(given)
    descriptor = copy.copy(given)
    descriptor.learned, descriptor.distance_state = {}, None
    return descriptor
