"""Lists of answers, such as a recognizer's matches, as a terminal table, CSV and JSON."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from texcore._core.escape import printable
from texcore._storage.files import atomic_write, file_key, would_lose
from texcore.report._csv import quoted, unescaped

# Every record of a list has the same keys, and the first names a file. None stands for an empty cell.
Record: TypeAlias = dict[str, Any]


def lines(records: Sequence[Record]) -> Iterator[str]:
    """Aligned columns, without those that are empty or false throughout."""
    keys = [key for key in records[0] if any(_is_filled(record[key]) for record in records)]
    rows = [keys, *([shown(key, record[key]) for key in keys] for record in records)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def shown(key: str, value: object) -> str:
    """A cell as people read it."""
    if not _is_filled(value):
        return "-"
    if key in ("distance", "margin", "zoom", "probability"):
        return format(value, ".2f" if key in ("zoom", "probability") else ".4g")
    return "yes" if value is True else printable(value)


def write_json(path: str | os.PathLike[str], records: Sequence[Record]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps({"matches": records}, indent=1).encode())


def write_csv(path: str | os.PathLike[str], records: Sequence[Record], columns: Sequence[str] = ()) -> None:
    """`columns` are the headings if there are no records."""
    with atomic_write(path) as stream:
        for row in (records[0] if records else columns, *(record.values() for record in records)):
            line = ",".join("" if value is None else quoted(value) for value in row)
            stream.write(f"{line}\n".encode(errors="backslashreplace"))


def has_columns(pattern: str, path: str | os.PathLike[str]) -> bool:
    """Whether a file is a list whose keys, joined by commas, all fit the pattern."""
    try:
        return re.fullmatch(pattern, ",".join(_read(path)[0])) is not None
    except (ValueError, TypeError, KeyError, csv.Error):
        return False


def refuse_part(path: str | os.PathLike[str], names: Iterable[str]) -> None:
    """Refuse to replace a list by one of only some of its files. A list of other files is another job."""
    earlier = {file_key(str(next(iter(record.values())))) for record in _read(path)[1]}
    missing = earlier - set(map(file_key, names))
    if missing and missing != earlier:
        raise would_lose(path, f"lists {len(missing):,} file(s) that this run lacks, such as {min(missing)}")


def _read(path: str | os.PathLike[str]) -> tuple[list[str], list[Record]]:
    """Every key that a list has, and its records."""
    with open(path, encoding="utf-8", newline="") as stream:
        start = stream.read(100)
        stream.seek(0)
        if re.match(r'\{\s*"matches":', start):
            records = json.load(stream)["matches"]
            return list(dict.fromkeys(key for record in records for key in record)), records
        if not start.startswith(("path,", "query,")):
            return [], []
        rows = csv.DictReader(stream)
        records = [{key: unescaped(str(cell)) for key, cell in row.items()} for row in rows]
        return list(rows.fieldnames or ()), records


def _is_filled(value: object) -> bool:
    return not (value is None or value is False or value == "")
