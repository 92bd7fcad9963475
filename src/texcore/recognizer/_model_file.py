"""A recognizer as one `.npz` file. docs/formats.md describes the layout."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._storage import archive
from texcore.descriptor import as_labels, from_arrays, to_arrays
from texcore.distances import as_rows
from texcore.recognizer._joined import Joined, columns_of
from texcore.recognizer._references import References

_TASK = "recognizer"


class Saved(NamedTuple):
    references: References
    threshold: float | None
    automatic: bool
    unknown: Any


def write_model(path: str | os.PathLike[str], saved: Saved) -> None:
    references, descriptor = saved.references, saved.references.descriptor
    if isinstance(descriptor, Joined):
        parts = [to_arrays(part, f"part{index}.") for index, part in enumerate(descriptor.parts)]
        header: dict[str, Any] = {"parts": [part for part, _ in parts]}
        arrays = {key: array for _, part in parts for key, array in part.items()}
        arrays |= {f"distance.{key}": array for key, array in (descriptor.distance_state or {}).items()}
    else:
        header, arrays = to_arrays(descriptor)
    with np.errstate(over="ignore"):
        narrow = references.features.astype(np.float32)
    arrays["features"] = narrow if np.array_equal(narrow, references.features) else references.features
    arrays |= {"labels": references.labels, "sources": references.sources, "groups": references.groups}
    header |= {
        "threshold": saved.threshold,
        "automatic_threshold": saved.automatic,
        "unknown": np.asarray(saved.unknown).item(),
        "temperature": references.known_temperature,
        "n_learned": references.n_learned,
    }
    archive.write_model(path, _TASK, header, arrays)


def read_model(path: str | os.PathLike[str], supplied: Any) -> Saved:
    """Call it inside `reading`, which words the errors."""
    header, arrays = archive.read_model(path, _TASK)
    if header["version"] == 1:
        header, arrays = _from_version_1(header, arrays)
    features = as_rows("features", arrays["features"])
    labels = as_labels(arrays["labels"], len(features))
    for name in ("sources", "groups"):
        if arrays[name].shape != labels.shape or arrays[name].dtype.kind != "U":
            raise ValueError(f"it does not have one of its {name} for each reference")
    parts = header.get("parts", [header])
    if supplied is not None and not any(part["own_function"] or part.get("own_distance") for part in parts):
        raise Refusal(f"it uses texcore's descriptor {parts[0]['descriptor']!r}; leave out function=")
    if "parts" in header:
        descriptor: Any = Joined([
            from_arrays(part, arrays, columns.stop - columns.start, f"part{index}.", supplied)
            for index, (part, columns) in enumerate(zip(parts, columns_of(features, len(parts)), strict=True))
        ])  # fmt: skip
        state = {
            key.removeprefix("distance."): array
            for key, array in arrays.items()
            if key.startswith("distance.")
        }
        if not all(np.isfinite(array).all() for array in state.values()):
            raise ValueError("its learned arrays are not finite")
        descriptor.sized_by(features).distance_state = state
    else:
        descriptor = from_arrays(header, arrays, features.shape[1], supplied=supplied)
    temperature = header["temperature"]
    references = References(
        descriptor,
        features,
        labels,
        arrays["sources"],
        arrays["groups"],
        options.integer("n_learned", header["n_learned"], 1, len(labels)),
        None if temperature is None else options.number("temperature", temperature, 1e-4, 1e4),
    )
    automatic = options.flag("automatic_threshold", header["automatic_threshold"])
    return Saved(references.ready(), header["threshold"], automatic, header["unknown"])


def _from_version_1(
    header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    settings, count = header["settings"], len(arrays["labels"])
    if (header["descriptor"], header["own_function"]) == ("fractal_dimension", False):
        # Its default for grey surfaces was differential box counting.
        settings = settings | ({"method": "boxes"} if settings.get("method") == "auto" else {})
    added = {"settings": settings, "automatic_threshold": False, "temperature": None, "n_learned": count}
    return {**header, **added}, {**arrays, "groups": np.full(count, "")}
