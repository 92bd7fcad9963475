"""The values of a condition: numbers where every one is a number, and strings otherwise."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from texcore._core.arrays import Array

Value: TypeAlias = int | float | str

# As NumPy, pandas, R, databases and spreadsheets write it. "None" may be a class, as of defects.
MISSING = frozenset({"", "nan", "NaN", "<NA>", "NaT", "NA", "N/A", "n/a", "#N/A", "NULL", "null"})
_NUMBER = re.compile(r"[+-]?(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?")


def as_value(cell: Any) -> Value:
    """A number where the cell spells one, so that 6, "6" and "6.0" are one value."""
    text = str(cell).strip()
    if not _NUMBER.fullmatch(text):
        return text
    return _whole_if_so(float(text))


def _whole_if_so(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def as_column(cells: Iterable[Any]) -> Array:
    values = [as_value(cell) for cell in cells]
    if any(isinstance(value, str) for value in values):
        return np.array([str(value) for value in values])
    return np.array(values)


def names_column(name: str, cells: Iterable[Any]) -> Array:
    """Labels or groups as strings. A missing value is refused, lest it become the class `"nan"`."""
    listed = isinstance(cells, Iterable) and not isinstance(cells, np.ndarray)
    values = np.array(list(cells), object) if listed else np.asanyarray(cells)
    for index, cell in enumerate(values.ravel().tolist()):
        if cell is None or str(cell).strip() in MISSING:
            raise ValueError(f"{name}[{index}] is missing ({cell!r}); fill it in or leave that image out")
    return np.asarray(values.tolist()).astype(str)


def distinct(column: Array) -> list[Value]:
    """A column's values in natural order, so that "5x" comes before "10x"."""
    if column.dtype.kind != "U":
        return [_whole_if_so(float(value)) for value in np.unique(column)]
    return sorted(np.unique(column).tolist(), key=_natural)


def _natural(text: Value) -> list[Any]:
    parts = re.split(r"(\d+(?:\.\d+)?)", str(text))
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Values for a message, cut short where there are many."""
    items = [repr(value) for value in values]
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
