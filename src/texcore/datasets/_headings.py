"""The columns that decide what a fit may see, `group` and `split`, under the names that people give them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore.datasets._values import as_column, listing, names_column

KNOWN_COLUMNS = ("scale", "viewpoint", "illumination", "condition", "group", "split")

_GROUP_WORD = r"group|specimen|patient|subject(?!ive)"
_GROUP = re.compile(rf"({_GROUP_WORD})s?(id|uid|no|nr|num|number|name|code|key|index|idx)?|id({_GROUP_WORD})")
_FILLER = r"(?:set|data|dataset|split|images?|imgs?|seg)*"
_SPLIT = re.compile(
    rf"{_FILLER}(?:(train(?:ing)?)|test(?:ing)?|val|valid|validation|validate|eval|evaluation|dev|holdout){_FILLER}"
)


def letters(name: str) -> str:
    """A name without its case, digits, spaces and punctuation."""
    return re.sub(r"[\W\d_]", "", name.casefold())


def split_of(name: str) -> str | None:
    """`"train"` or `"test"` for a name such as `Training_set` or `val2017`, and None for any other."""
    match = _SPLIT.fullmatch(letters(name))
    return match and ("train" if match[1] else "test")


def split_within(name: str) -> str | None:
    """The split that one word of a name gives, as in `test_public` or `trainA`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return next(filter(None, map(split_of, [name, *words])), None)


def is_group(heading: str) -> bool:
    """Whether a heading plainly names the specimen, as `Patient ID` does and `patient age` does not."""
    return bool(_GROUP.fullmatch(letters(heading)))


def as_columns(conditions: Mapping[str, Iterable[Any]]) -> tuple[dict[str, Array], list[str]]:
    """Conditions as arrays, with `group` and `split` under those names, and notes on what was so taken."""
    columns: dict[str, Array] = {}
    for heading, cells in conditions.items():
        key = known if (known := heading.strip().casefold()) in KNOWN_COLUMNS else heading
        if key in columns:
            raise ValueError(f"two columns are headed {key!r}; rename one")
        # Groups are names: "1.1" and "1.10" are two specimens.
        columns[key] = names_column(heading, cells) if is_group(key) else as_column(cells)
    notes = []
    if (group := _group_heading(columns)) and group != "group":
        columns["group"] = columns[group]
        notes.append(f"The column {group!r} gives the groups.")
    if (split := _split_heading(columns)) is not None:
        given = columns[split]
        splits = {cell: split_within(cell) or cell for cell in np.unique(given).tolist()}
        columns["split"] = np.array([splits[cell] for cell in given.tolist()])
        if split != "split":
            notes.append(f"The column {split!r} gives the split.")
        elif len({cell.casefold() for cell in splits}) > len(set(splits.values())):
            columns.setdefault("part", given)
            tests = listing(cell for cell in splits if splits[cell] == "test")
            notes.append(f"The test split is {tests}; the column 'part' keeps the original names.")
    return columns, notes


def _split_heading(columns: dict[str, Array]) -> str | None:
    """`split` unless it holds numbers, or else a column that holds only names of both splits."""
    of_strings = [heading for heading, cells in columns.items() if cells.dtype.kind == "U"]
    if "split" in columns:
        return "split" if "split" in of_strings else None
    return next(
        (key for key in of_strings if set(map(split_of, set(columns[key].tolist()))) == {"train", "test"}),
        None,
    )


def _group_heading(columns: dict[str, Array]) -> str | None:
    """The column whose groups keep those of every other together, as patients do their specimens."""
    plain = sorted(filter(is_group, columns), key=lambda heading: heading != "group")
    for heading in plain[:1] if "group" in columns else plain:
        if all(_keeps_together(columns[heading], columns[other]) for other in plain):
            return heading
    if unclear := plain or [heading for heading in columns if re.search(_GROUP_WORD, heading.casefold())]:
        raise ValueError(
            f"it is not clear whether {listing(unclear)} tells which images show one specimen; head the "
            "column that does 'group', and keep group, specimen, patient and subject out of other headings"
        )
    return None


def _keeps_together(outer: Array, inner: Array) -> bool:
    return len(set(zip(outer.tolist(), inner.tolist(), strict=False))) <= len(set(inner.tolist()))
