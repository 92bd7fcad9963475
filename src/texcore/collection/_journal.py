"""The files of a long extraction and their finished rows, kept on disk so that a rerun can resume.

It is an SQLite database, which survives a kill or a full disk and needs no memory for each file. A result is
found by the settings and by its files' paths, sizes and change times, so a stale one is never looked up.
"""

import hashlib
import marshal
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from texcore.batch import Job, Row
from texcore.collection._run import Item

_SECONDS_BETWEEN_COMMITS = 0.5
_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS done (
        key BLOB UNIQUE, length INTEGER, channels INTEGER, n_rows INTEGER, failed INTEGER,
        regions BLOB, vectors BLOB
    );
    DELETE FROM done WHERE failed;
    CREATE TEMPORARY TABLE planned (key BLOB, item BLOB);
    COMMIT;
"""
_UNFINISHED = "FROM planned WHERE NOT EXISTS (SELECT 1 FROM done WHERE done.key = planned.key)"
_FINISHED = "FROM planned CROSS JOIN done USING (key)"


class Shape(NamedTuple):
    """The finished rows of one length: how many there are, and the first file that gave such."""

    length: int
    channels: int
    n_rows: int
    path: str


class Journal:
    def __init__(self, database: sqlite3.Connection, settings: bytes) -> None:
        self._database = database
        self._prefix = hashlib.sha256(settings).hexdigest()[:16]
        self._committed_at = time.monotonic()

    def plan(self, items: Iterable[Item]) -> tuple[int, int]:
        """Take the list of this run's files. Gives their number, and how many are still to be described."""
        folder = os.getcwd()

        def stamp(path: str) -> str:
            try:
                found = os.stat(path)
            except (OSError, ValueError):  # reading it will say what is wrong
                return path
            return f"{path}\0{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"

        def entry(item: Item) -> tuple[bytes, bytes]:
            key = f"{self._prefix}{'' if os.path.isabs(item.path) else folder}\0{stamp(item.path)}"
            if item.mask or item.regions:
                key += f"\0{item.mask and stamp(item.mask)}\0{item.regions and stamp(item.regions)}"
            return key.encode(errors="surrogatepass"), marshal.dumps(tuple(item))

        total = self._database.executemany("INSERT INTO planned VALUES (?, ?)", map(entry, items)).rowcount
        return total, self._database.execute(f"SELECT count(*) {_UNFINISHED}").fetchone()[0]

    def jobs(self) -> Iterator[Job]:
        for position, item in self._database.execute(f"SELECT rowid, item {_UNFINISHED} ORDER BY rowid"):
            path, _, mask, regions = marshal.loads(item)
            yield Job(position, path, mask, regions)

    def record(self, results: Iterable[list[Row]]) -> None:
        """Keep the rows of some jobs. A job with a failure is done again by the next run."""
        self._database.executemany(
            "INSERT OR REPLACE INTO done SELECT key, ?, ?, ?, ?, ?, ? FROM planned WHERE rowid = ?",
            filter(None, map(_packed, results)),
        )
        if time.monotonic() > self._committed_at + _SECONDS_BETWEEN_COMMITS:
            self._database.commit()
            self._committed_at = time.monotonic()

    def shapes(self) -> list[Shape]:
        """The lengths among this run's rows, the commonest first."""
        self._database.commit()
        found = self._database.execute(
            f"SELECT length, channels, sum(n_rows), item, min(planned.rowid) {_FINISHED} "
            "GROUP BY length ORDER BY 3 DESC, 5"
        )
        return [Shape(length, channels, n, marshal.loads(item)[0]) for length, channels, n, item, _ in found]

    def finished(self) -> Iterator[tuple[str, str, int, int, bytes, bytes]]:
        """In this run's order, each file's path, label, length, channels, int64 regions and float64 rows."""
        query = f"SELECT item, length, channels, regions, vectors {_FINISHED} ORDER BY planned.rowid"
        for item, length, channels, regions, vectors in self._database.execute(query):
            path, label, _, _ = marshal.loads(item)
            yield path, label, length, channels, regions, vectors


def remove_journal(output: str | os.PathLike[str]) -> None:
    # After a kill, SQLite leaves its own rollback file too.
    for ending in ("-journal", ""):
        Path(f"{_journal_path(output)}{ending}").unlink(missing_ok=True)


def _journal_path(output: str | os.PathLike[str]) -> Path:
    target = Path(output)
    return target.with_name(f".{target.name}.resume")


@contextmanager
def open_journal(output: str | os.PathLike[str], settings: bytes) -> Iterator[Journal]:
    """The journal beside `output`. What it was given is kept however the block ends."""
    path = _journal_path(output)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            database.executescript(_TABLES)
            try:
                yield Journal(database, settings)
            finally:
                database.commit()
                if not database.execute("SELECT 1 FROM done LIMIT 1").fetchone():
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


def _packed(rows: list[Row]) -> tuple[object, ...] | None:
    good = [(row.region or 0, row.vector) for row in rows if not row.failure]
    if not good:
        return None
    regions = b"".join([region.to_bytes(8, "little") for region, _ in good])
    vectors = b"".join([vector.tobytes() for _, vector in good])
    channels = max([row.channels for row in rows])
    return len(good[0][1]), channels, len(good), len(good) < len(rows), regions, vectors, rows[0].position
