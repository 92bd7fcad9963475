"""Descriptor specs: `name` or `name:option=value,option=value`."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_LENGTH = 2000

_WORDS = {"true": True, "false": False}
# A comma starts a new option only where `name=` follows, so `radius=1,3` stays one option.
_NEXT_OPTION = re.compile(r",(?=\s*[A-Za-z_][\w-]*\s*=)")
# A plus joins items, unless it is the sign of a number or of its exponent.
_NEXT_ITEM = re.compile(r",|(?<=[\w.)\]])(?<![\d.][eE])\s*\+")


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split a spec into its name and options. Several values are written `1+3`, `1,3` or `(1,3)`.

    >>> parse_spec("lbp:radius=1+3,mapping=none,grey=true")
    ('lbp', {'radius': (1, 3), 'mapping': 'none', 'grey': True})
    """
    if len(spec) > MAX_LENGTH:
        raise ValueError(f"descriptor spec has {len(spec)} characters; the limit is {MAX_LENGTH}")
    name, _, rest = spec.partition(":")
    options: dict[str, Any] = {}
    for item in _NEXT_OPTION.split(rest) if rest.strip() else ():
        key, _, string = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not key or not string:
            raise ValueError(f"descriptor spec {spec!r} has {item!r}; write it as option=value")
        if key in options:
            raise ValueError(f"descriptor spec {spec!r} sets {key!r} twice; keep one")
        values = tuple(_scalar(part.strip(" ()[]")) for part in _NEXT_ITEM.split(string.rstrip(" ,)]")))
        options[key] = values[0] if len(values) == 1 else values
    return name.strip(), options


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    """The spec that `parse_spec` reads back as this name and these options, with nested items in one run.

    An array such as a texton dictionary is too long for that, and is only identified by a digest.
    """
    items = format_options(options, ",")
    return f"{name}:{items}" if items else name


def format_options(options: Mapping[str, Any], separator: str) -> str:
    return separator.join(f"{key}={_formatted(value)}" for key, value in options.items() if value is not None)


def _scalar(string: str) -> Any:
    for convert in (int, float):
        try:
            return convert(string)
        except ValueError:
            continue
    return _WORDS.get(string.lower(), string)


def _formatted(value: Any) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        if value.ndim > 1 and value.dtype.kind == "f":
            return f"<array-{hashlib.sha256(value.astype('<f8').tobytes()).hexdigest()[:12]}>"
        value = value.tolist()
    if isinstance(value, (tuple, list, range)):
        return "+".join(map(_formatted, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
