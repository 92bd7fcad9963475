"""What a user's object learned, as JSON and arrays, without pickle.

A state is what `__getstate__` returns. Data in it is saved: numbers, strings and arrays, in any lists, tuples
and dictionaries. Loading starts from an object that the user supplies and creates no other, so a nested
object, such as a scikit-learn estimator, must be there before `fit`; its own state is then saved in turn.
"""

import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np

from texcore._core.arrays import Array

_SEQUENCES = {"list": list, "tuple": tuple}


class _NotData(Exception):
    pass


def pack_state(path: str, fitted: Any, fresh: Any, arrays: dict[str, Array]) -> dict[str, Any]:
    """The state of `fitted`, which began as `fresh`. Its arrays are added to `arrays`."""
    before, packed = _state(fresh), {}
    for key, value in _state(fitted).items():
        found = dict(arrays)
        try:
            packed[key] = _pack(value, found)
            arrays |= found
        except _NotData:
            if key in before and _same(value, before[key]):
                continue
            was_there = type(value) is type(before.get(key))
            if not was_there or isinstance(value, (list, tuple, dict, set, np.ndarray)) or not _state(value):
                raise TypeError(
                    f"cannot save {path}.{key}: it is a {type(value).__name__}, and a model holds only "
                    "numbers, strings and arrays; keep its arrays, or define __getstate__ and __setstate__"
                ) from None
            packed[key] = {"object": pack_state(f"{path}.{key}", value, before[key], arrays)}
    return packed


def restore_state(fresh: Any, packed: Mapping[str, Any], arrays: Mapping[str, Array]) -> Any:
    """Put a packed state into `fresh`, and return that."""
    state = _state(fresh)
    for key, value in packed.items():
        if key.startswith("__"):
            raise ValueError(f"its state sets {key}")
        nested = isinstance(value, dict) and "object" in value
        state[key] = restore_state(state[key], value["object"], arrays) if nested else _unpack(value, arrays)
    if hasattr(fresh, "__setstate__"):
        fresh.__setstate__(state)
    else:
        for key, value in state.items():
            object.__setattr__(fresh, key, value)
    return fresh


def _state(thing: Any) -> dict[str, Any]:
    state = thing.__getstate__()
    if isinstance(state, tuple) and not hasattr(thing, "__setstate__"):  # its dictionary and its slots
        state = {**(state[0] or {}), **state[1]}
    if not isinstance(state, dict | None):
        raise TypeError(f"cannot save a {type(thing).__name__}: its __getstate__ must return a dictionary")
    return dict(state or {})


def _same(first: Any, second: Any) -> bool:
    try:
        return first is second or pickle.dumps(first) == pickle.dumps(second)
    except (TypeError, AttributeError, pickle.PicklingError):
        return False


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    if (type(value) is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        arrays[key := str(len(arrays))] = np.asarray(value)
        return {"array" if type(value) is np.ndarray else "scalar": key}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value) in _SEQUENCES.values():
        return {type(value).__name__: [_pack(item, arrays) for item in value]}
    if type(value) is dict:
        return {"dict": [[_pack(key, arrays), _pack(item, arrays)] for key, item in value.items()]}
    raise _NotData


def _unpack(value: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind in ("array", "scalar"):
        return arrays[content] if kind == "array" else arrays[content][()]
    if kind == "dict":
        return {_unpack(key, arrays): _unpack(item, arrays) for key, item in content}
    return _SEQUENCES[kind](_unpack(item, arrays) for item in content)
