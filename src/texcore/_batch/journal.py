"""The finished rows of a long run, kept on disk so that a rerun can resume.

It is one SQLite table, which survives a kill or a full disk and needs no memory for each file. An earlier
result is found by its `stamp`: the settings, and its files' paths, sizes and change times. So a stale one is
never looked up. The run's own list of jobs waits in a temporary file.
"""

import hashlib
import math
import os
import pickle
import sqlite3
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from texcore._batch.images import Job
from texcore._batch.rows import Region, Row
from texcore._storage.files import beside

# The files that a job's work writes.
Outputs: TypeAlias = Callable[[Job], Iterable[str | os.PathLike[str]]]

_SECONDS_BETWEEN_COMMITS = 0.5
_MOST_BYTES_WAITING = 2**21
_JOBS_PER_BLOCK = 1000
_TABLE = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS rows (
        job INTEGER, stamp BLOB, features BLOB, channels INTEGER, failure TEXT,
        region INTEGER, area INTEGER, centroid_row REAL, centroid_column REAL, mean REAL, std REAL
    );
    COMMIT;
"""
_INSERT = "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_NO_REGION = (0,) * len(Region._fields)


class Journal:
    """Use it in this order: `plan`, then `record` the results of `jobs`, then iterate as often as needed."""

    def __init__(
        self, database: sqlite3.Connection, plan: IO[bytes], settings: str, outputs: Outputs | None
    ) -> None:
        self._database, self._plan, self._outputs = database, plan, outputs
        self._settings = hashlib.sha256(settings.encode(errors="surrogatepass")).hexdigest()[:24]
        # Jobs are numbered on from those of earlier runs, so a number tells an old result from a new one.
        query = "SELECT rowid, job FROM rows ORDER BY rowid DESC LIMIT 1"
        last: tuple[int, int] | None = database.execute(query).fetchone()
        self._n_earlier_rows, self._last_earlier_job = last or (0, 0)
        self._under_way: deque[tuple[int, bytes, Job]] = deque()
        self._n_blocks = self.n_failures = 0
        self.is_needed = last is not None

    def plan(self, jobs: Iterable[Job]) -> tuple[int, int]:
        """Take the list of this run's jobs. Gives their number, and how many are still to be done."""
        if self._n_earlier_rows:
            self._database.execute("CREATE INDEX IF NOT EXISTS by_stamp ON rows (stamp, job)")
        total, left, numbered = 0, 0, enumerate(jobs, self._last_earlier_job + 1)
        while block := [self._planned(*each) for each in islice(numbered, _JOBS_PER_BLOCK)]:
            pickle.dump(block, self._plan)
            self._n_blocks += 1
            total += len(block)
            left += sum(number > self._last_earlier_job for number, _, _ in block)
        return total, left

    def jobs(self) -> Iterator[Job]:
        """The jobs that are still to be done."""
        for number, stamp, job in self._all_planned():
            if number > self._last_earlier_job:
                self._under_way.append((number, stamp, job))
                yield job

    def record(self, results: Iterable[list[Row] | None]) -> None:
        """Keep the rows of `jobs` as they come. A job that failed, with None, is left to the next run."""
        waiting: list[tuple[Any, ...]] = []
        n_bytes, saved_at = 0, time.monotonic()

        def save() -> None:
            values, waiting[:] = waiting[:], []
            self.is_needed = self.is_needed or bool(values)
            with self._database:  # all or none, or some of a job's rows could pass for all
                self._database.executemany(_INSERT, values)

        try:
            for rows in results:
                number, stamp, job = self._under_way.popleft()
                if not rows:
                    self.n_failures += 1
                    continue
                stamp = self._with_outputs(stamp, job)
                waiting += [
                    (
                        number,
                        stamp,
                        np.asarray(vector, np.float64).tobytes(),
                        channels,
                        failure,
                        *(region or _NO_REGION),
                    )
                    for vector, channels, region, failure in rows
                ]
                n_bytes += len(rows) * len(waiting[-1][2])
                if n_bytes > _MOST_BYTES_WAITING or time.monotonic() > saved_at + _SECONDS_BETWEEN_COMMITS:
                    save()
                    n_bytes, saved_at = 0, time.monotonic()
        finally:
            save()

    def __iter__(self) -> Iterator[tuple[Job, list[Row]]]:
        """In this run's order, each job that did not fail, with its rows."""
        select = self._database.execute
        fresh = select("SELECT * FROM rows WHERE rowid > ? ORDER BY rowid", [self._n_earlier_rows])
        groups = groupby(fresh, itemgetter(0))
        next_number, records = next(groups, (0, ()))
        for number, stamp, job in self._all_planned():
            if number <= self._last_earlier_job:
                query = "SELECT * FROM rows WHERE stamp = ? AND job = ? ORDER BY rowid"
                yield job, list(map(_row, select(query, [stamp, number])))
            elif number == next_number:
                yield job, list(map(_row, records))
                next_number, records = next(groups, (0, ()))

    def _planned(self, number: int, job: Job) -> tuple[int, bytes, tuple[Any, ...]]:
        """The job's number and stamp, which are those of its earlier result if it has one, and its fields."""
        image, _, mask, regions, _, _ = job
        files = f"{_stamp(image)}\0{mask and _stamp(mask)}\0{regions and _stamp(regions)}"
        stamp = f"{self._settings}\0{files}".encode(errors="surrogatepass")
        if self._n_earlier_rows:
            whole = self._with_outputs(stamp, job)
            if earlier := self._database.execute("SELECT job FROM rows WHERE stamp = ?", [whole]).fetchone():
                return earlier[0], whole, tuple(job)
        return number, stamp, tuple(job)

    def _with_outputs(self, stamp: bytes, job: Job) -> bytes:
        if self._outputs is None:
            return stamp
        return stamp + "\0".join(map(_stamp, self._outputs(job))).encode(errors="surrogatepass")

    def _all_planned(self) -> Iterator[tuple[int, bytes, Job]]:
        self._plan.seek(0)
        for _ in range(self._n_blocks):
            for number, stamp, fields in pickle.load(self._plan):
                yield number, stamp, Job._make(fields)


@contextmanager
def open_journal(
    output: str | os.PathLike[str], settings: str, outputs: Outputs | None = None
) -> Iterator[Journal]:
    """The journal beside `output`. It is kept, however the block ends, while it `is_needed`."""
    path = beside(output, "resume")
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database, tempfile.TemporaryFile() as plan:
            database.executescript(_TABLE)
            journal = Journal(database, plan, settings, outputs)
            try:
                yield journal
            finally:
                if not journal.is_needed:
                    database.close()
                    for ending in ("-journal", ""):  # after a kill, SQLite leaves its own rollback file too
                        Path(f"{path}{ending}").unlink(missing_ok=True)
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


def _row(record: tuple[Any, ...]) -> Row:
    if not record[5]:
        return Row(np.frombuffer(record[2]), record[3])
    _, _, features, channels, failure, *region = record
    region = [math.nan if value is None else value for value in region]  # SQLite keeps NaN as NULL
    return Row(np.frombuffer(features), channels, Region(*region), failure)


def _stamp(path: Any) -> str:
    try:
        found = os.stat(path)
    except (OSError, ValueError):  # reading it will say what is wrong
        return str(path)
    # The repr of an `ImageFile` has its page and channels.
    return f"{path!r}\0{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
