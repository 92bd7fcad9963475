"""From a name to a descriptor: built in, registered, installed as an entry point, or a dotted path."""

import os
import pkgutil
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from reprlib import repr as brief
from typing import Any, NamedTuple, TypeVar

from texcore import features
from texcore._algorithms.entry import DECLARED, Entry
from texcore.distances import DistanceLike

GROUP = "texcore.descriptors"

_Target = TypeVar("_Target", bound=Callable[..., Any])

_ENTRIES = {name: DECLARED[name] for name in features.__all__}
#: The built-in descriptors that need no extra. The common tests and the benchmarks run each of these.
CATALOGUE: dict[str, Entry] = {name: entry for name, entry in _ENTRIES.items() if not entry.extra}
BUILT_IN: Mapping[str, Entry] = ChainMap(CATALOGUE, _ENTRIES)


class Plugin(NamedTuple):
    """A user's function, object or class, with what `register` was told about it."""

    name: str
    target: Callable[..., Any]
    distance: DistanceLike | None = None
    feature_names: Sequence[str] | None = None


REGISTERED: dict[str, Plugin] = {}


def register(
    descriptor: _Target,
    name: str | None = None,
    *,
    distance: DistanceLike | None = None,
    feature_names: Sequence[str] | None = None,
) -> _Target:
    """Give your own descriptor a name, so that specs and saved models can refer to it in this process.

    An installed package does the same, for the ``texcore`` command too, with an entry point in the group
    ``texcore.descriptors``.

    Parameters
    ----------
    descriptor : callable
        A function, an object or a class, as `Descriptor` describes them.
    name : str, optional
        An identifier that is not a built-in descriptor's; by default the function's or the class's name.
        Registering a name again replaces it.
    distance : str or callable, optional
        Takes the place of the descriptor's `distance` attribute.
    feature_names : sequence of str, optional
        Takes the place of its `feature_names` attribute.

    Returns
    -------
    callable
        `descriptor` itself, so that this serves as a decorator.

    Examples
    --------
    >>> def quantiles(image, count=3):
    ...     return np.quantile(image, np.linspace(0, 1, count))
    >>> _ = texcore.register(quantiles, distance="l1")
    >>> texcore.Descriptor("quantiles:count=2")([[3, 4], [5, 9]])
    array([3., 9.])
    """
    if not callable(descriptor):
        raise TypeError(f"descriptor={brief(descriptor)} must be a function, or an object with __call__")
    name = _name_of(descriptor) if name is None else name
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"name={brief(name)} must be an identifier, such as 'my_descriptor'")
    if name in BUILT_IN:
        raise ValueError(f"name={name!r} is a built-in descriptor's; choose another")
    REGISTERED[name] = Plugin(name, descriptor, distance, feature_names)
    return descriptor


def plugins() -> dict[str, str]:
    """The names that are registered or installed, with where each comes from. Nothing is imported."""
    from importlib.metadata import entry_points

    installed = {point.name: point.value for point in entry_points(group=GROUP)}
    registered = {name: _name_of(plugin.target) for name, plugin in REGISTERED.items()}
    return {name: origin for name, origin in sorted((installed | registered).items()) if name not in BUILT_IN}


def resolve(method: str | Callable[..., Any]) -> str | Plugin:
    """A built-in's name, or else the plugin. This may import, so never pass it a name from a file."""
    if not isinstance(method, str):
        for name, entry in BUILT_IN.items():
            if entry.function is method:
                return name
        known = (plugin for plugin in REGISTERED.values() if plugin.target is method)
        return next(known, Plugin(_name_of(method), method))
    if method in BUILT_IN:
        return method
    if method in REGISTERED:
        return REGISTERED[method]
    installed = plugins()
    if method not in installed and "." not in method:
        raise ValueError(
            f"descriptor={brief(method)} is not known; use {', '.join(map(repr, [*BUILT_IN, *installed]))}, "
            "or your own as package.function"
        )
    found = resolve(_imported(installed.get(method, method)))
    return found if isinstance(found, str) else found._replace(name=method)


def _imported(path: str) -> Callable[..., Any]:
    try:
        _look_in_current_folder(path.replace(":", ".").partition(".")[0])
        target: Callable[..., Any] = pkgutil.resolve_name(path)
    except Exception as error:  # a module's own code may raise anything
        raise ValueError(
            f"cannot import the descriptor {path} ({type(error).__name__}: {error}); name it as "
            "module.function, with the module installed or in the current folder"
        ) from error
    if not callable(target):
        raise TypeError(f"the descriptor {path} is a {type(target).__name__}; name a function or a class")
    return target


def _look_in_current_folder(module: str) -> None:
    """An installed command lacks that folder on its path. It goes last, and only when the module is there."""
    invalidate_caches()
    if module not in sys.modules and not find_spec(module) and PathFinder.find_spec(module, [os.getcwd()]):
        sys.path.append(os.getcwd())


def _name_of(target: Callable[..., Any]) -> str:
    inner = target.func if isinstance(target, partial) else target
    return getattr(inner, "__name__", type(inner).__name__).replace("<lambda>", "function")
