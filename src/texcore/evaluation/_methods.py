"""The rows of an experiment: descriptors, each with a label and a number of runs."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from numpy.typing import ArrayLike

from texcore._algorithms.dictionary import MAX_SEEDS
from texcore._core import options
from texcore.datasets._lazy import Survey
from texcore.descriptor import Descriptor, as_descriptor
from texcore.descriptor._spec import format_spec, parse_spec

Describer: TypeAlias = str | Descriptor | Callable[..., ArrayLike]

DEFAULT_DESCRIPTORS = ("lbp", "blobs", "car", "scale_ladder")


@dataclass(frozen=True)
class Method:
    """A row of an experiment. Results of a descriptor that learns a dictionary are averaged over `seeds`.

    A row that `needs_colour` is left out on grey images. An `eight_bit` row's spec is written for such
    images: on others it drops its `value_range` or, having none to drop, is left out. An `optional` row is
    left out if the images are too small for it.
    """

    label: str
    descriptor: Describer
    seeds: int = 1
    needs_colour: bool = False
    eight_bit: bool = False
    optional: bool = False


Descriptors: TypeAlias = Describer | Method | Iterable[Describer | Method] | Mapping[str, Describer] | None


@dataclass(frozen=True)
class Candidate:
    """A method made ready to run, on a private descriptor that has learned nothing."""

    label: str
    descriptor: Descriptor
    seeds: int
    given: Describer
    optional: bool

    @property
    def learns_features(self) -> bool:
        return bool(self.descriptor.entry and self.descriptor.entry.learn)


def candidates(methods: list[Method], survey: Survey, *, one_seed: bool) -> tuple[list[Candidate], list[str]]:
    """The rows that suit such images, under distinct labels, and notes on them."""
    methods, notes = _suited(methods, survey)
    ready, seen = [], Counter[str]()
    for method in methods:
        descriptor = _unfitted(method.descriptor)
        label = method.label or descriptor.spec
        seen[label] += 1
        label = label if seen[label] == 1 else f"{label} ({seen[label]})"
        row = Candidate(label, descriptor, 1, method.descriptor, method.optional)
        ready.append(replace(row, seeds=method.seeds) if row.learns_features and not one_seed else row)
    return ready, notes


def as_methods(descriptors: Descriptors) -> list[Method]:
    """Whatever a protocol takes as its descriptors, as checked rows."""
    if descriptors is None:
        return [Method(name, name, optional=True) for name in DEFAULT_DESCRIPTORS]
    if isinstance(descriptors, Mapping):
        descriptors = [Method(str(label), given) for label, given in descriptors.items()]
    elif isinstance(descriptors, str) or not isinstance(descriptors, Iterable):
        descriptors = [descriptors]
    methods = [
        row if isinstance(row, Method) else Method(row if isinstance(row, str) else "", row)
        for row in descriptors
    ]
    for method in methods:
        as_descriptor(method.descriptor)
        options.integer("seeds", method.seeds, 1, MAX_SEEDS)
    return methods


def _suited(methods: list[Method], survey: Survey) -> tuple[list[Method], list[str]]:
    """A suite's rows as this kind of image allows them."""
    kept, remarks = [], defaultdict[str, list[str]](list)
    for method in methods:
        if method.needs_colour and not survey.colour:
            remarks["Left out, as the images are grey"].append(method.label)
        elif method.eight_bit and not survey.eight_bit:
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
