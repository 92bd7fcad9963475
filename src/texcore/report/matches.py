"""A recognizer's matches as a terminal table, CSV and JSON."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from texcore._core.escape import printable
from texcore._storage.files import atomic_write
from texcore.report._csv import quoted

# Every record has the same keys. None stands for a margin or a zoom that does not exist.
Record: TypeAlias = dict[str, Any]

_BEGINNING = re.compile(rb'\{\s*"matches":|path,(region,)?label,distance,margin,zoom,reference,source\n')


def match_lines(records: Sequence[Record]) -> Iterator[str]:
    """Aligned columns, without those that are empty."""
    keys = [key for key in records[0] if any(record[key] not in (None, "") for record in records)]
    if "source" in keys:
        keys.remove("reference")
    rows = [keys, *([_shown(key, record[key]) for key in keys] for record in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def write_json(path: str | os.PathLike[str], records: Sequence[Record]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps({"matches": records}, indent=1).encode())


def write_csv(path: str | os.PathLike[str], records: Sequence[Record]) -> None:
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    with atomic_write(path) as stream:
        for row in rows:
            line = ",".join("" if value is None else quoted(value) for value in row)
            stream.write(f"{line}\n".encode(errors="backslashreplace"))


def is_matches(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as `write_json` or `write_csv` begins one."""
    with open(path, "rb") as stream:
        return _BEGINNING.match(stream.read(100)) is not None


def _shown(key: str, value: object) -> str:
    if key in ("distance", "margin", "zoom"):
        return "-" if value is None else format(value, ".2f" if key == "zoom" else ".4g")
    return printable(value)
