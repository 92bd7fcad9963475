"""The feature table that a run is about to replace, and what would be lost with it."""

import os
import re
from collections.abc import Iterable, Iterator

from texcore._batch import Job, Row
from texcore._core.gate import MAX_CHANNELS
from texcore._storage.files import file_key, would_lose
from texcore.collection._tables import KEYS, Outline, read_keys
from texcore.descriptor import BUILT_IN, Descriptor

_NOT_OPTIONS = ("distance", "scale_search")


class EarlierTable:
    """Each step raises an error, as soon as it can be known, if a row or an added column would be lost."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        try:
            keys, self._outline = read_keys(path)
        except ValueError:
            raise would_lose(path, "is damaged, was edited, or comes from a newer texcore") from None
        self._refuse_columns([key for key in keys if key not in KEYS])
        self._refuse_columns(_added_columns(self._outline))
        blank = [0] * len(keys["path"])
        rows = zip(map(file_key, keys["path"]), map(int, keys.get("region", blank)), strict=True)
        self._labels: dict[tuple[str, int], set[str]] = {}
        for row, label in zip(rows, keys.get("label", blank), strict=True):
            self._labels.setdefault(row, set()).update([str(label)] if label else [])

    def covering(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """The jobs, if they include every file of the table."""
        missing = {path for path, _ in self._labels}
        for job in jobs:
            missing.discard(file_key(job.name))
            yield job
        if missing:
            what = (
                f"has rows of {len(missing):,} file(s) that are not among the inputs, such as {min(missing)}"
            )
            raise would_lose(self._path, what)

    def replaced_by(self, outline: Outline, rows: Iterable[tuple[Job, Row]]) -> Iterator[tuple[Job, Row]]:
        """The new rows, if they include every row of the table, with its label."""
        if outline.descriptors == self._outline.descriptors:
            names = set(outline.feature_names)
            self._refuse_columns([name for name in self._outline.feature_names if name not in names])
        missing = self._labels.copy()
        for job, row in rows:
            key = file_key(job.name), row.region.region if row.region else 0
            if left := missing.pop(key, set()) - {job.label}:  # a label may have been corrected by hand
                missing[key] = left
            yield job, row
        if missing:
            what = f"has {len(missing):,} row(s) or label(s) that this run lacks, as for {min(missing)[0]}"
            raise would_lose(self._path, what)

    def _refuse_columns(self, names: list[str]) -> None:
        if names:
            raise would_lose(self._path, f"has a column {names[0]!r} that this run would not write")


def _added_columns(outline: Outline) -> list[str]:
    """The columns that none of the table's descriptors gives. Nothing is imported on the word of a file."""
    left = {column: re.sub(r"^d\d+_|_rung\d+$", "", column) for column in outline.feature_names}
    descriptors = []
    for spec in outline.descriptors:
        name = spec.partition(":")[0]
        if name not in BUILT_IN:
            return []
        try:
            descriptors.append(Descriptor(spec))
        except (ValueError, TypeError):  # its dictionary is in a model
            left = {
                column: bare for column, bare in left.items() if not re.fullmatch(rf"{name}_texton\d+", bare)
            }
    for channels in range(1, MAX_CHANNELS + 1):
        for each in descriptors if left else ():
            settings = {key: value for key, value in each.settings.items() if key not in _NOT_OPTIONS}
            own = set(BUILT_IN[each.name].names(settings, channels))
            left = {column: bare for column, bare in left.items() if bare not in own}
    return list(left)
