"""A recognizer as one `.npz` file. docs/formats.md describes the layout."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Doubles
from texcore._core.errors import Refusal
from texcore._storage.archive import HEADER, is_archive, make_header, read_archive
from texcore._storage.files import atomic_write
from texcore.descriptor import Descriptor, as_labels
from texcore.descriptor._catalogue import CATALOGUE
from texcore.distances import as_rows

KIND, VERSION = "model", 1


class Model(NamedTuple):
    descriptor: Descriptor
    features: Doubles
    labels: Array
    sources: Array
    threshold: float | None
    unknown: Any


def is_model(path: str | os.PathLike[str]) -> bool:
    return is_archive(path, KIND)


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    descriptor = model.descriptor
    settings = descriptor.settings
    array_options = {key: value for key, value in settings.items() if isinstance(value, np.ndarray)}
    arrays = {"features": model.features, "labels": model.labels, "sources": model.sources}
    groups = {"options": array_options, "learned": descriptor.learned, "distance": descriptor.distance_state}
    for group, members in groups.items():
        arrays |= {f"{group}.{key}": np.asarray(value) for key, value in (members or {}).items()}
    if unsafe := [key for key, array in arrays.items() if array.dtype.hasobject]:
        raise TypeError(f"cannot save {unsafe[0]}: it holds Python objects; use an array of numbers")
    content = {
        "descriptor": descriptor.name,
        "own_function": descriptor.entry is None,
        "settings": {key: _plain(key, value) for key, value in settings.items() if key not in array_options},
        "threshold": model.threshold,
        "unknown": _plain("unknown", model.unknown),
        "arrays": sorted(arrays),
    }
    arrays[HEADER] = np.array(make_header(KIND, VERSION, content))
    with atomic_write(path) as stream:
        np.savez(stream, **arrays)  # type: ignore[arg-type]


def read_model(path: str | os.PathLike[str], function: Callable[..., ArrayLike] | None) -> Model:
    """Call it inside `reading`, which words the errors."""
    header, arrays = read_archive(path, KIND, VERSION)
    if sorted(arrays) != header["arrays"]:
        raise ValueError("its arrays are not those that its header lists")
    name = header["descriptor"]
    if header["own_function"] and function is None:
        raise Refusal(
            f"it uses your own function {name!r}; pass that, as in Recognizer.load(path, function=...)"
        )
    if not header["own_function"] and function is not None:
        raise Refusal(f"it uses texcore's descriptor {name!r}; leave out function=")
    settings: dict[str, Any] = {key: _with_tuples(value) for key, value in header["settings"].items()}
    settings |= _group(arrays, "options")
    if function is None:
        _require_known(name, settings)
    try:
        descriptor = Descriptor(function or name, **settings)
    except ValueError as error:
        raise Refusal(f"it is damaged, or needs a newer texcore: {error}") from None
    features = as_rows("features", arrays["features"])
    labels = as_labels(arrays["labels"], len(features))
    if arrays["sources"].shape != labels.shape or arrays["sources"].dtype.kind != "U":
        raise ValueError("it does not name one source for each reference")
    state = _group(arrays, "distance") if descriptor.distance.learn else None
    descriptor.restore(_group(arrays, "learned"), state, features.shape[1])
    descriptor.names_for(features.shape[1])  # refuses a length that these options cannot give
    return Model(descriptor, features, labels, arrays["sources"], header["threshold"], header["unknown"])


def _require_known(name: str, settings: Mapping[str, Any]) -> None:
    if name not in CATALOGUE:
        raise Refusal(f"this release has no descriptor {name!r}; upgrade texcore")
    if new := settings.keys() - CATALOGUE[name].defaults.keys() - {"distance", "scale_search"}:
        raise Refusal(f"{name} has no option {min(new)!r} in this release; upgrade texcore")


def _group(arrays: Mapping[str, Array], group: str) -> dict[str, Array]:
    members = {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{group}.")}
    if group != "options" and any(
        array.dtype.kind == "f" and np.isnan(array).any() for array in members.values()
    ):
        raise ValueError(f"its {group} arrays hold NaN")
    return members


def _plain(name: str, value: Any) -> Any:
    """A setting as JSON holds it."""
    if isinstance(value, (tuple, list, range)):
        return [_plain(name, item) for item in value]
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise TypeError(
        f"cannot save {name}: it is a {type(value).__name__}; a model holds only numbers, texts and arrays"
    )


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
