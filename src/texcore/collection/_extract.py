"""From image files to a feature table, by way of a journal."""

import hashlib
import inspect
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from texcore._batch import Job, Region, Row, describe_job
from texcore._batch.rows import Tally, length_mismatch
from texcore._batch.runner import Runner
from texcore._core.arrays import Doubles
from texcore.collection._earlier import EarlierTable
from texcore.collection._tables import KEYS, Block, Outline, file_format, write_features
from texcore.descriptor import Descriptor, format_spec, to_arrays

# How many features each descriptor gave.
_Lengths: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class _Joined:
    """Descriptors side by side. A row of several ends with their lengths, from which the names follow."""

    descriptors: Sequence[Descriptor]

    def __call__(self, image: Any, mask: Any) -> Doubles:
        if len(self.descriptors) == 1:
            return self.descriptors[0](image, mask)
        parts = [descriptor(image, mask) for descriptor in self.descriptors]
        return np.concatenate([*parts, [len(part) for part in parts]])

    def rows(self, done: Iterable[tuple[Job, list[Row]]]) -> Iterator[tuple[Job, Row, _Lengths]]:
        """Each row with its features alone, and their lengths."""
        count = len(self.descriptors)
        for job, rows in done:
            for row in rows:
                if count == 1:
                    yield job, row, (len(row.vector),)
                else:
                    yield job, row._replace(vector=row.vector[:-count]), tuple(map(int, row.vector[-count:]))

    @property
    def specs(self) -> list[str]:
        return [format_spec(each.name, each.settings | each.learned) for each in self.descriptors]

    @property
    def identity(self) -> str:
        """What the rows depend on, which for a user's descriptor includes its source and its state."""
        digest = hashlib.sha256()
        for each in self.descriptors:
            if not each.builtin:
                with suppress(OSError, TypeError):  # it has no source
                    digest.update(inspect.getsource(inspect.getmodule(each.function)).encode())  # type: ignore[arg-type]
                if each.learns:
                    header, arrays = to_arrays(each)
                    digest.update(
                        repr(header).encode() + b"".join(array.tobytes() for array in arrays.values())
                    )
        return f"{self.specs} {digest.hexdigest()}"

    def names(self, lengths: _Lengths) -> list[str]:
        """The columns' names. Where two are the same, each gets its descriptor's number in front."""
        parts = [each.names_for(length) for each, length in zip(self.descriptors, lengths, strict=True)]
        names = [name for part in parts for name in part]
        if len(set(names) - {*KEYS, "descriptor", "format"}) == len(names):
            return names
        return [f"d{index}_{name}" for index, part in enumerate(parts, 1) for name in part]


def extract_to_file(
    jobs: Iterable[Job],
    descriptors: Sequence[Descriptor],
    output: str | os.PathLike[str],
    runner: Runner,
    *,
    guard: bool,
) -> Outline:
    """Describe the files and write their rows. The output appears only once it is whole.

    With `guard`, the table at `output` is replaced only if none of its rows or added columns is lost.
    """
    values_per_block, joined = file_format(output).values_per_block, _Joined(descriptors)
    earlier = EarlierTable(output) if guard else None
    jobs = earlier.covering(jobs) if earlier else jobs
    with runner.resuming(partial(describe_job, joined), jobs, output, joined.identity) as done:
        counts: Counter[_Lengths] = Counter()
        examples: dict[_Lengths, tuple[str, Row]] = {}
        bad_regions, labelled, by_region = Tally("region"), False, False
        for job, row, lengths in joined.rows(done):
            if row.failure:
                bad_regions.add_region(job, row)
                continue
            counts[lengths] += 1
            if lengths not in examples:
                examples[lengths] = job.name, row
            labelled, by_region = labelled or bool(job.label), by_region or row.region is not None
        if bad_regions.count:
            runner.fail(str(bad_regions), bad_regions.count)
        if not counts:
            raise ValueError(f"no image could be described, so {os.fspath(output)} was not written")
        usual = min(counts, key=lambda lengths: (-counts[lengths], lengths))
        outline = Outline(counts[usual], joined.names(usual), joined.specs)

        def kept() -> Iterator[tuple[Job, Row]]:
            reported = None
            for job, row, lengths in joined.rows(done):
                if lengths == usual:
                    yield job, row
                elif not row.failure and job is not reported:
                    reported = job
                    runner.fail(length_mismatch(job.name, row, *examples[usual]))

        rows = earlier.replaced_by(outline, kept()) if earlier else kept()
        size = max(values_per_block // sum(usual), 1)
        try:
            write_features(output, outline, _blocks(rows, size, labelled, by_region))
        except OSError as error:
            raise OSError(
                f"cannot write {output}: {error.strerror or error}; fix that and run again to resume"
            ) from None
    return outline


def _blocks(rows: Iterator[tuple[Job, Row]], size: int, labelled: bool, by_region: bool) -> Iterator[Block]:
    whole_image = Region(0, 0, *[np.nan] * 4)
    while block := list(islice(rows, size)):
        keys: dict[str, list[Any]] = {"path": [_encodable(job.name) for job, _ in block]}
        if labelled:
            keys["label"] = [_encodable(job.label) for job, _ in block]
        if by_region:
            columns = zip(*(row.region or whole_image for _, row in block), strict=True)
            keys |= zip(Region._fields, map(list, columns), strict=True)
        yield keys, np.array([row.vector for _, row in block])


def _encodable(name: str) -> str:
    """A file name with the bytes that are not UTF-8 spelled out."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
