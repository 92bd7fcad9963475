"""A fitted descriptor as JSON and arrays, and back. docs/formats.md describes the layout.

Reading never imports: a name in a file is only compared with what the caller passes or has registered.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore.descriptor._catalogue import BUILT_IN, REGISTERED, Plugin, resolve
from texcore.descriptor._descriptor import Descriptor, Method
from texcore.descriptor._extractors import BuiltIn, Own
from texcore.descriptor._object_state import pack_state, restore_state
from texcore.descriptor._spec import parse_spec

Supplied = Descriptor | Method | Sequence[Descriptor | Method] | None


def to_arrays(descriptor: Descriptor, prefix: str = "") -> tuple[dict[str, Any], dict[str, Array]]:
    """The descriptor's part of a header, and its arrays, whose names start with `prefix`."""
    settings, describe, learned = descriptor.settings, descriptor._extractor, dict(descriptor.learned)
    header: dict[str, Any] = {"descriptor": descriptor.name, "own_function": not descriptor.builtin}
    if not isinstance(settings["distance"], str | None):
        header["own_distance"], settings["distance"] = True, None
    if isinstance(describe, Own) and describe.is_fitted:
        header["state"] = pack_state(describe.name, describe.function, describe.fresh(), learned)
    array_options = {key: value for key, value in settings.items() if isinstance(value, np.ndarray)}
    header["settings"] = {
        key: _plain(key, value) for key, value in settings.items() if key not in array_options
    }
    groups = {"options": array_options, "learned": learned, "distance": descriptor.distance_state or {}}
    arrays = {
        f"{prefix}{group}.{key}": np.asarray(value)
        for group, members in groups.items()
        for key, value in members.items()
    }
    if unsafe := [key for key, array in arrays.items() if array.dtype.hasobject]:
        raise TypeError(f"cannot save {unsafe[0]}: it holds Python objects; use an array of numbers")
    return header, arrays


def from_arrays(
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    n_features: int,
    prefix: str = "",
    supplied: Supplied = None,
) -> Descriptor:
    """Undo `to_arrays`, with the code that the user `supplied`. Call it inside `reading`."""
    name = header["descriptor"]
    settings: dict[str, Any] = {key: _with_tuples(value) for key, value in header["settings"].items()}
    settings |= _group(arrays, f"{prefix}options")
    if header["own_function"]:
        method: Any = _plugin(name, settings, supplied)
    else:
        method = _builtin(name, settings)
    if header.get("own_distance"):
        settings["distance"] = _own_distance(name, supplied)
    try:
        descriptor = Descriptor(method, **settings)
    except (ValueError, TypeError) as error:
        if not header["own_function"] and BUILT_IN[name].extra:  # the extra or the network is missing here
            raise Refusal(str(error)) from None
        cause = (
            "it does not fit the code given"
            if header["own_function"]
            else "it is damaged, or needs a newer texcore"
        )
        raise Refusal(f"{cause}: {error}") from None

    describe, learned = descriptor._extractor, _group(arrays, f"{prefix}learned")
    state = _group(arrays, f"{prefix}distance")
    checked = [*state.values(), *(learned.values() if isinstance(describe, BuiltIn) else ())]
    if any(array.dtype.kind == "f" and np.isnan(array).any() for array in checked):
        raise ValueError("its learned arrays hold NaN")
    if isinstance(describe, BuiltIn):
        describe = replace(describe, learned=learned)
    elif "state" in header:
        if not describe.learns:
            raise Refusal(f"its descriptor {name!r} was fitted, but the one given has no fit method")
        fitted = restore_state(describe.fresh(), header["state"], learned)
        describe = replace(describe, function=fitted, is_fitted=True)
    if isinstance(describe, Own) and settings.get("distance") is None and isinstance(describe.distance, str):
        raise Refusal(f"its descriptor {name!r} had a function as its distance, but the one given has none")
    descriptor._start(describe, None, n_features)
    descriptor.distance_state = state if descriptor.distance.learn else None
    if not (descriptor.builtin and BUILT_IN[name].extra):  # a network is loaded only when it is used
        descriptor.names_for(n_features)  # refuses a length that these options cannot give
    return descriptor


def _builtin(name: str, settings: Mapping[str, Any]) -> str:
    if name not in BUILT_IN:
        raise Refusal(f"this release has no descriptor {name!r}; upgrade texcore")
    if new := settings.keys() - BUILT_IN[name].defaults.keys() - {"distance", "scale_search"}:
        raise Refusal(f"{name} has no option {min(new)!r} in this release; upgrade texcore")
    return name


def _plugin(name: str, settings: Mapping[str, Any], supplied: Supplied) -> Plugin:
    """The code for a saved name. One callable, passed alone, is taken whatever it is called now."""
    offers = []
    for offer in _listed(supplied):
        method, options = parse_spec(offer) if isinstance(offer, str) else (offer, {})
        found = method._method if isinstance(method, Descriptor) else resolve(method)
        if isinstance(found, Plugin) and (callable(supplied) or _same_name(found.name, name)):
            offers.append((found, options))
    for found, options in sorted(offers, key=lambda offer: offer[0].name != name)[:1]:
        if changed := [
            key for key, value in options.items() if not np.array_equal(value, settings.get(key, ()))
        ]:
            raise Refusal(f"it holds the options of {name!r}, and its {changed[0]} differs; leave them out")
        return found._replace(name=name)
    if name in REGISTERED:
        return REGISTERED[name]
    raise Refusal(
        f"it uses your own function {name!r}, and a file imports nothing; if you trust that code, name it "
        "again with -d on the command line, or as in Recognizer.load(path, function=...)"
    )


def _same_name(first: str, second: str) -> bool:
    """A bare name also matches a dotted path that ends in it."""
    return first == second or first.endswith(f".{second}") or second.endswith(f".{first}")


def _own_distance(name: str, supplied: Supplied) -> Any:
    for offer in _listed(supplied):
        if isinstance(offer, Descriptor) and (offer is supplied or _same_name(offer.name, name)):
            distance = offer.settings["distance"]
            if callable(distance):
                return distance
    raise Refusal(
        f"it compares {name!r} by your own distance; pass that again, as in "
        "Recognizer.load(path, function=Descriptor(..., distance=...))"
    )


def _listed(supplied: Supplied) -> Sequence[Any]:
    if supplied is None:
        return []
    return supplied if isinstance(supplied, (list, tuple)) else [supplied]


def _group(arrays: Mapping[str, Array], group: str) -> dict[str, Array]:
    return {
        key.removeprefix(f"{group}."): array for key, array in arrays.items() if key.startswith(f"{group}.")
    }


def _plain(name: str, value: Any) -> Any:
    """A setting as JSON holds it."""
    if isinstance(value, (tuple, list, range)):
        return [_plain(name, item) for item in value]
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(
        f"cannot save {name}: it is a {type(value).__name__}; a model holds only numbers, strings and arrays"
    )


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
