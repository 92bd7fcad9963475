"""Runs over collections of image files, which go on past bad ones: to a feature file, or to labels."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from texcore._core.arrays import Doubles
from texcore._core.gate import MAX_CHANNELS
from texcore._core.parallel import in_order
from texcore.batch import Describe, Job, Row, describe_job, length_mismatch, portable
from texcore.descriptor import Descriptor
from texcore.feature_files import Block, Outline, file_format, write_features
from texcore.journal import Item, Journal, Shape, journal_path, open_journal
from texcore.model_file import release
from texcore.recognizer import Recognizer
from texcore.report.matches import Record
from texcore.spec import format_spec


class Listener(Protocol):
    """Hears how a run goes."""

    n_failures: int

    def start(self, total: int, done: int) -> None: ...
    def advance(self, count: int) -> None: ...
    def fail(self, message: str) -> None: ...


class Summary(NamedTuple):
    n_rows: int
    n_features: int


@dataclass(frozen=True)
class Combined:
    """Several descriptors side by side."""

    descriptors: Sequence[Descriptor]

    def __call__(self, image: Any, mask: Any) -> Doubles:
        if len(self.descriptors) == 1:
            return self.descriptors[0](image, mask)
        return np.concatenate([descriptor(image, mask) for descriptor in self.descriptors])

    @property
    def specs(self) -> list[str]:
        return [format_spec(each.name, each.settings | each.learned) for each in self.descriptors]

    @property
    def fingerprint(self) -> bytes:
        """All that the rows depend on, besides the files."""
        learned = (array.tobytes() for each in self.descriptors for array in each.learned.values())
        return repr((release(), self.specs, [hashlib.sha256(data).digest() for data in learned])).encode()

    def names(self, length: int) -> list[str]:
        """The columns' names. Where two descriptors share one, each gets its number in front."""
        for channels in range(1, MAX_CHANNELS + 1):
            parts = [descriptor.channel_names(channels) for descriptor in self.descriptors]
            names = [name for part in parts for name in part]
            if all(parts) and len(names) == length:
                numbered = [f"d{index}_{name}" for index, part in enumerate(parts, 1) for name in part]
                return names if len(set(names)) == length else numbered
        raise ValueError(f"{' '.join(self.specs)} has no names for {length} features")


def extract_to_file(
    items: Iterable[Item],
    descriptors: Sequence[Descriptor],
    output: str | os.PathLike[str],
    workers: Callable[[int], AbstractContextManager[Executor | None]],
    listener: Listener,
) -> Summary:
    """Describe the files and write their rows. `workers(n_files)` gives the executor, or None for threads.

    The output appears only once it is whole. Until a run ends with no failure, its journal stays beside it.
    """
    values_per_block = file_format(output).values_per_block
    describe, keys = Combined(descriptors), {"path"}

    def noted(item: Item) -> Item:
        if item.label or item.regions:
            keys.update(["label"] * bool(item.label) + ["region"] * bool(item.regions))
        return item

    with open_journal(output, describe.fingerprint) as journal:
        total, left = journal.plan(map(noted, items), output)
        listener.start(total, total - left)
        with workers(left) as executor:
            _describe_all(describe, journal.jobs(), left, executor, listener, journal.record)
        shapes = journal.shapes()
        if not shapes:
            raise ValueError(f"no image could be described, so {os.fspath(output)} was not written")
        usual = shapes[0]
        outline = Outline(usual.n_rows, describe.names(usual.length), describe.specs)
        try:
            write_features(output, outline, _blocks(journal, usual, keys, values_per_block, listener))
        except OSError as error:
            raise OSError(
                f"cannot write {output}: {error.strerror or error}; mend that and run again to resume"
            ) from None
    if not listener.n_failures:
        journal_path(output).unlink()
    return Summary(usual.n_rows, usual.length)


def match_files(
    model: Recognizer, items: Sequence[Item], executor: Executor | None, listener: Listener
) -> list[Record]:
    """A record for each file, or each of its regions, that the model can label."""
    records: list[Record] = []
    by_region = any(item.regions for item in items)

    def match(chunk: list[list[Row]]) -> None:
        rows, vectors = [], []
        for row in chain.from_iterable(chunk):
            if not row.failure:
                try:
                    vectors.append(model.comparable(row.vector[None])[0])
                    rows.append(row)
                except ValueError as error:
                    listener.fail(f"{items[row.position].path}: {error}")
        for row, found in zip(rows, model.match_rows(vectors).tolist() if rows else (), strict=True):
            label, reference, source, *figures = found
            distance, margin, zoom = (figure if math.isfinite(figure) else None for figure in figures)
            records.append(
                {"path": items[row.position].path}
                | ({"region": row.region} if by_region else {})
                | {"label": label, "distance": distance, "margin": margin, "zoom": zoom}
                | {"reference": reference, "source": source}
            )

    jobs = (Job(position, item.path, item.mask, item.regions) for position, item in enumerate(items))
    _describe_all(model.descriptor, jobs, len(items), executor, listener, match)
    return records


def _describe_all(
    describe: Describe,
    jobs: Iterable[Job],
    count: int,
    executor: Executor | None,
    listener: Listener,
    keep: Callable[[list[list[Row]]], None],
) -> None:
    jobs = jobs if executor is None else map(portable, jobs)
    with closing(in_order(partial(describe_job, describe, True), jobs, count, executor)) as chunks:
        for chunk in chunks:
            keep(chunk)
            for failure in [row.failure for rows in chunk for row in rows if row.failure]:
                listener.fail(failure)
            listener.advance(len(chunk))


def _blocks(
    journal: Journal, usual: Shape, keys: set[str], n_values: int, listener: Listener
) -> Iterator[Block]:
    """The rows of the usual length. Files that gave another are reported."""
    paths: list[str] = []
    labels: list[str] = []
    regions, vectors = bytearray(), bytearray()

    def block() -> Block:
        columns = {"path": paths, "label": labels, "region": np.frombuffer(regions, "<i8").tolist()}
        features = np.frombuffer(vectors).reshape(-1, usual.length)
        return {key: column for key, column in columns.items() if key in keys}, features

    for path, label, length, channels, some_regions, some_vectors in journal.finished():
        if length != usual.length:
            listener.fail(
                f"{path}: {length_mismatch(length, channels, usual.length, usual.channels, usual.path)}"
            )
            continue
        n_rows = len(some_regions) // 8
        paths += [_encodable(path)] * n_rows
        labels += [_encodable(label)] * n_rows
        regions += some_regions
        vectors += some_vectors
        if len(paths) * length >= n_values:
            yield block()
            paths, labels, regions, vectors = [], [], bytearray(), bytearray()
    if paths:
        yield block()


def _encodable(name: str) -> str:
    """A file name with the bytes that are not UTF-8 spelled out."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
