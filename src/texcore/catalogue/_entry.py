"""What the catalogue records about a descriptor."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance

Options: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    """A descriptor: its function, feature names, distance and fit step.

    Every callable here receives all the function's options, with defaults filled in.
    `names(options, channels)` labels the features. `distance` is a name, or builds one from the options.
    `learn(images, labels, options)` returns the options that training supplies, such as a dictionary;
    `images` reads each file when it is indexed.
    """

    function: Callable[..., Doubles]
    summary: str
    names: Callable[[Options, int], list[str]]
    distance: str | Callable[[Options], Distance]
    learn: Callable[[Sequence[Array], Array, Options], dict[str, Array]] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def takes_mask(self) -> bool:
        return "mask" in inspect.signature(self.function).parameters

    @cached_property
    def defaults(self) -> Options:
        _image, *parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters if parameter.name != "mask"}
