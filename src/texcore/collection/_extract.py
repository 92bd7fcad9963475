"""From image files to a feature table, by way of a journal."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from texcore._batch import length_mismatch
from texcore._core.arrays import Doubles
from texcore._core.gate import MAX_CHANNELS
from texcore._storage.archive import release
from texcore.collection._journal import Journal, Shape, open_journal, remove_journal
from texcore.collection._run import Item, Listener, describe_all
from texcore.collection._tables import Block, Outline, file_format, write_features
from texcore.descriptor import Descriptor
from texcore.descriptor._spec import format_spec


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
        if item.label:
            keys.add("label")
        if item.regions:
            keys.add("region")
        return item

    with open_journal(output, f"{release()} {describe.specs}") as journal:
        _remove_drafts(Path(output).resolve())
        total, left = journal.plan(map(noted, items))
        listener.start(total, total - left)
        with workers(left) as executor:
            describe_all(describe, journal.jobs(), left, executor, listener, journal.record)
        if not journal.shapes:
            raise ValueError(f"no image could be described, so {os.fspath(output)} was not written")
        usual = min(journal.shapes.values(), key=lambda shape: (-shape.n_rows, shape.length))
        outline = Outline(usual.n_rows, describe.names(usual.length), describe.specs)
        try:
            write_features(output, outline, _blocks(journal, usual, keys, values_per_block, listener))
        except OSError as error:
            raise OSError(
                f"cannot write {output}: {error.strerror or error}; mend that and run again to resume"
            ) from None
    if not listener.n_failures:
        remove_journal(output)
    return Summary(usual.n_rows, usual.length)


def _remove_drafts(output: Path) -> None:
    """What a run that was killed while writing left behind. Holding the journal shuts out any other run."""
    for draft in output.parent.glob(f".{escape(output.name)}.{'[0-9a-f]' * 8}.part"):
        draft.unlink()


def _blocks(
    journal: Journal, usual: Shape, keys: set[str], n_values: int, listener: Listener
) -> Iterator[Block]:
    """The rows of the usual length. Files that gave another are reported."""
    paths: list[str] = []
    labels: list[str] = []
    regions: list[int] = []
    vectors = bytearray()

    def block() -> Block:
        columns: dict[str, list[Any]] = {"path": paths, "label": labels, "region": regions}
        features = np.frombuffer(vectors).reshape(-1, usual.length)
        return {key: column for key, column in columns.items() if key in keys}, features

    for path, label, (_, channels, its_regions, its_vectors) in journal.finished():
        n_rows = len(its_regions)
        if len(its_vectors) != 8 * n_rows * usual.length:
            sizes = len(its_vectors) // (8 * n_rows), channels, usual.length, usual.channels
            listener.fail(f"{path}: {length_mismatch(*sizes, usual.path)}")
            continue
        paths += [_encodable(path)] * n_rows
        labels += [_encodable(label)] * n_rows
        regions += its_regions
        vectors += its_vectors
        if len(vectors) >= 8 * n_values:
            yield block()
            paths, labels, regions, vectors = [], [], [], bytearray()
    if paths:
        yield block()


def _encodable(name: str) -> str:
    """A file name with the bytes that are not UTF-8 spelled out."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()
