"""The files of a long extraction and their finished rows, kept on disk so that a rerun can resume.

It is an SQLite database, which survives a kill or a full disk and needs no memory for each file. Files and
results are stored many to a row, since a row for each would cost more than describing a small image. An
earlier result is found by the settings and by its files' paths, sizes and change times, so a stale one is
never looked up.
"""

import hashlib
import marshal
import os
import sqlite3
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from texcore._batch import Job, Row
from texcore.collection._run import Item

_SECONDS_BETWEEN_COMMITS = 0.5
_FILES_PER_ROW = 1000
_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS chunks (settings TEXT, checksum INTEGER, results BLOB);
    CREATE TEMPORARY TABLE earlier (key BLOB PRIMARY KEY, chunk INTEGER, place INTEGER);
    CREATE TEMPORARY TABLE planned (files BLOB);
    COMMIT;
"""

# A file's key, which is empty if any of it failed; its channels; its regions; their float64 rows, end to end.
Result: TypeAlias = tuple[bytes, int, list[int], bytes]
# A file's key, the fields of its Item, and the chunk and place of its earlier result if it has one.
_Planned: TypeAlias = tuple[bytes, str, str, str | None, str | None, tuple[int, int] | None]


@dataclass
class Shape:
    """The finished rows of one length: how many there are, and a file that gave such."""

    length: int
    channels: int
    path: str
    n_rows: int = 0


class Journal:
    """Use it in this order: `plan`, then `record` the results of `jobs` as they come, then `finished`."""

    def __init__(self, database: sqlite3.Connection, settings: str) -> None:
        self.shapes: dict[int, Shape] = {}
        self._database = database
        self._settings = hashlib.sha256(f"{settings} {marshal.version}".encode()).hexdigest()
        self._n_earlier_chunks: int = database.execute("SELECT count(*) FROM chunks").fetchone()[0]
        self._under_way: deque[tuple[bytes, str]] = deque()
        self._chunk = lru_cache(2)(self._load_chunk)
        self._committed_at = time.monotonic()

    @property
    def is_empty(self) -> bool:
        return not self.shapes and not self._n_earlier_chunks

    def plan(self, items: Iterable[Item]) -> tuple[int, int]:
        """Take the list of this run's files. Gives their number, and how many are still to be described."""
        self._index_earlier_results()
        total, left, items = 0, 0, iter(items)
        while files := [self._planned(item) for item in islice(items, _FILES_PER_ROW)]:
            self._database.execute("INSERT INTO planned VALUES (?)", [marshal.dumps(files)])
            total += len(files)
            left += [file[-1] for file in files].count(None)
        return total, left

    def jobs(self) -> Iterator[Job]:
        for position, (key, path, _, mask, regions, earlier) in enumerate(self._files()):
            if not earlier:
                self._under_way.append((key, path))
                yield Job(position, path, mask, regions)

    def record(self, jobs_rows: Iterable[list[Row]]) -> None:
        """Keep the rows of the next jobs. A job with a failure is done again by the next run."""
        results = []
        for rows in jobs_rows:
            key, path = self._under_way.popleft()
            channels, regions, vectors = 0, [], []
            for row in rows:
                if row.failure:
                    key = b""
                else:
                    channels = row.channels
                    regions.append(row.region or 0)
                    vectors.append(row.vector.tobytes())
            results.append((key, channels, regions, b"".join(vectors)))
            self._count(path, results[-1])
        data = marshal.dumps(results)
        self._database.execute(
            "INSERT INTO chunks VALUES (?, ?, ?)", [self._settings, zlib.crc32(data), data]
        )
        if time.monotonic() > self._committed_at + _SECONDS_BETWEEN_COMMITS:
            self._database.commit()
            self._committed_at = time.monotonic()

    def finished(self) -> Iterator[tuple[str, str, Result]]:
        """In this run's order, each file's path, label and result."""
        self._database.commit()
        query = "SELECT results FROM chunks WHERE rowid > ? ORDER BY rowid"
        chunks = self._database.execute(query, [self._n_earlier_chunks])
        fresh = (result for (data,) in chunks for result in marshal.loads(data))
        for _, path, label, _, _, earlier in self._files():
            yield path, label, self._chunk(earlier[0])[earlier[1]] if earlier else next(fresh)

    def _index_earlier_results(self) -> None:
        query = "SELECT rowid, checksum, results FROM chunks WHERE settings = ?"
        for chunk, checksum, data in self._database.execute(query, [self._settings]):
            if zlib.crc32(data) == checksum:
                places = [(key, chunk, place) for place, (key, *_) in enumerate(marshal.loads(data)) if key]
                self._database.executemany("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?)", places)

    def _planned(self, item: Item) -> _Planned:
        path, label, mask, regions = item
        stamps = f"{_stamp(path)}\0{mask and _stamp(mask)}\0{regions and _stamp(regions)}"
        key, earlier = stamps.encode(errors="surrogatepass"), None
        if self._n_earlier_chunks:
            earlier = self._database.execute(
                "SELECT chunk, place FROM earlier WHERE key = ?", [key]
            ).fetchone()
        if earlier:
            self._count(path, self._chunk(earlier[0])[earlier[1]])
        return key, path, label, mask, regions, earlier

    def _files(self) -> Iterator[_Planned]:
        for (data,) in self._database.execute("SELECT files FROM planned ORDER BY rowid"):
            yield from marshal.loads(data)

    def _load_chunk(self, chunk: int) -> list[Result]:
        (data,) = self._database.execute("SELECT results FROM chunks WHERE rowid = ?", [chunk]).fetchone()
        return list(marshal.loads(data))

    def _count(self, path: str, result: Result) -> None:
        _, channels, regions, vectors = result
        if regions:
            length = len(vectors) // (8 * len(regions))
            if length not in self.shapes:
                self.shapes[length] = Shape(length, channels, path)
            self.shapes[length].n_rows += len(regions)


def remove_journal(output: str | os.PathLike[str]) -> None:
    # After a kill, SQLite leaves its own rollback file too.
    for ending in ("-journal", ""):
        Path(f"{_journal_path(output)}{ending}").unlink(missing_ok=True)


def _journal_path(output: str | os.PathLike[str]) -> Path:
    target = Path(output)
    return target.with_name(f".{target.name}.resume")


@contextmanager
def open_journal(output: str | os.PathLike[str], settings: str) -> Iterator[Journal]:
    """The journal beside `output`. What it was given is kept however the block ends."""
    path = _journal_path(output)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            database.executescript(_TABLES)
            journal = Journal(database, settings)
            try:
                yield journal
            finally:
                database.commit()
                if journal.is_empty:
                    database.close()
                    remove_journal(output)
    except sqlite3.Error as error:
        kind = getattr(error, "sqlite_errorname", "")
        if kind.startswith("SQLITE_BUSY"):
            raise OSError(
                f"another run is writing {os.fspath(output)}; wait for it, or choose another name"
            ) from None
        if kind.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise OSError(
                f"{path}, the record of an earlier run, is damaged; delete it and run again"
            ) from None
        raise OSError(
            f"cannot write {path}: {error}; check the folder and its free space, and run again to resume"
        ) from None


def _stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except (OSError, ValueError):  # reading it will say what is wrong
        return path
    return f"{path}\0{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
