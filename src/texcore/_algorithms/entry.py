"""What a feature function declares about itself, so that it can serve as a descriptor."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance

Options: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    """A built-in descriptor. `names` and `learn` receive every option, with the defaults filled in.

    - `names(options, channels)` labels the features.
    - Each of `checks` refuses wrong values of the options that its signature names, or with `**` of all that
      are left. Flags and `value_range` need no check.
    - `learn(images, labels, options)` returns the options that training supplies, such as a dictionary.
    - `extra` names the optional dependencies that the function needs.
    """

    function: Callable[..., Doubles]
    summary: str
    names: Callable[[Options, int], list[str]]
    distance: str | Distance
    learn: Callable[[Sequence[Array], Array, Options], dict[str, Array]] | None = None
    checks: Sequence[Callable[..., object]] = ()
    extra: str | None = None

    @cached_property
    def takes_mask(self) -> bool:
        return "mask" in inspect.signature(self.function).parameters

    @cached_property
    def defaults(self) -> Options:
        return options.defaults(self.function)

    def check(self, given: Options) -> None:
        options.known(self.function.__name__, given, [*self.defaults, "distance", "scale_search"])
        chosen = {**self.defaults, **given}
        for key, value in given.items():
            if isinstance(self.defaults[key], bool):
                options.flag(key, value)
        if chosen.get("value_range") is not None:
            options.value_range(chosen["value_range"])
        chosen.pop("value_range", None)
        for check in self.checks:
            parameters = inspect.signature(check).parameters.values()
            takes_the_rest = any(one.kind is one.VAR_KEYWORD for one in parameters)
            keys = list(chosen) if takes_the_rest else [one.name for one in parameters]
            check(**{key: chosen.pop(key) for key in keys})


DECLARED: dict[str, Entry] = {}


def declare(entry: Entry) -> None:
    """Add a descriptor to the catalogue. Each module of `texcore.features` ends with these calls."""
    DECLARED[entry.function.__name__] = entry
