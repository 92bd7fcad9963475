"""The rows of an experiment: descriptors, each with a label and a number of runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from numpy.typing import ArrayLike

from texcore._algorithms.dictionary import MAX_SEEDS
from texcore._core import options
from texcore.datasets import Survey
from texcore.descriptor import Descriptor, as_descriptor, format_spec, parse_spec
from texcore.recognizer import Recognizer

Part: TypeAlias = str | Descriptor | Callable[..., ArrayLike]
Describer: TypeAlias = Part | Sequence[Part]

DEFAULT_DESCRIPTORS = ("lbp", "blobs", "car", "scale_ladder")


@dataclass(frozen=True)
class Method:
    """A row of an experiment.

    Parameters
    ----------
    label : str
        Its name in the tables.
    descriptor : str, callable, Descriptor or list
        What describes the images. A list is joined, as by `Recognizer`.
    seeds : int
        The results of a descriptor that learns a dictionary are averaged over this many.
    needs_colour : bool
        Leave the row out on grey images.
    eight_bit : bool
        The spec is written for 8-bit images. On others it drops its `value_range` or, having none to drop,
        is left out.
    optional : bool
        Leave the row out if the images are too small for it.
    fit_once : bool
        In `scale_invariance` and `rank_measures`, fit on the whole training scale, as Uhl and Wimmer do,
        although its views are then tested. That flatters the row, and a note says so.

    Examples
    --------
    >>> row = Method("SIFT textons", "dense_sift:textons=10", seeds=5)
    """

    label: str
    descriptor: Describer
    seeds: int = 1
    needs_colour: bool = False
    eight_bit: bool = False
    optional: bool = False
    fit_once: bool = False


Descriptors: TypeAlias = Describer | Method | Iterable[Describer | Method] | Mapping[str, Describer] | None


@dataclass(frozen=True)
class Candidate:
    """A method made ready to run, on a private descriptor that has learned nothing."""

    label: str
    descriptor: Descriptor
    seeds: int
    given: Describer
    optional: bool = False
    fit_once: bool = False
    #: Whether a row is all that a Recognizer takes from an image, and not just the descriptor's features.
    framed: bool = False
    #: The parts of a framed join that learns no features, whose rows are then put together from theirs.
    parts: Sequence["Candidate"] = ()

    @property
    def learns_features(self) -> bool:
        return self.descriptor.learns

    @property
    def learns(self) -> bool:
        return self.learns_features or self.descriptor.distance.learn is not None


def candidates(
    methods: list[Method], survey: Survey, *, one_seed: bool, framed: bool
) -> tuple[list[Candidate], list[str]]:
    """The rows that suit such images, under distinct labels, and notes on them."""
    methods, notes = _suited(methods, survey)
    ready, seen = [], Counter[str]()
    for method in methods:
        row = _candidate(method.label, method.descriptor, framed)
        seen[row.label] += 1
        label = row.label if seen[row.label] == 1 else f"{row.label} ({seen[row.label]})"
        seeds = method.seeds if row.learns_features and row.descriptor.builtin and not one_seed else 1
        ready.append(
            replace(row, label=label, seeds=seeds, optional=method.optional, fit_once=method.fit_once)
        )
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
        _candidate(method.label, method.descriptor)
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


def _candidate(label: str, given: Describer, framed: bool = False) -> Candidate:
    if isinstance(given, str) or not isinstance(given, Sequence):
        descriptor = as_descriptor(given).with_options()
        return Candidate(label or descriptor.spec, descriptor, 1, given, framed=framed)
    parts = [_candidate(part if isinstance(part, str) else "", part, framed) for part in given]
    joined = Recognizer([part.descriptor for part in parts]).descriptor
    row = Candidate(label or " + ".join(part.label for part in parts), joined, 1, given, framed=framed)
    return replace(row, parts=parts) if framed and len(parts) > 1 and not row.learns_features else row
