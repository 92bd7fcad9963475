"""Describing many files, going on past the bad ones."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import NamedTuple, Protocol

from texcore._batch import Describe, Job, Row, describe_job, portable
from texcore._batch.parallel import in_order


class Item(NamedTuple):
    """An image file, and what goes with it."""

    path: str
    label: str = ""
    mask: str | None = None
    regions: str | None = None


class Listener(Protocol):
    """Hears how a run goes."""

    n_failures: int

    def start(self, total: int, done: int) -> None: ...
    def advance(self, count: int) -> None: ...
    def fail(self, message: str) -> None: ...


def describe_all(
    describe: Describe,
    jobs: Iterable[Job],
    count: int,
    executor: Executor | None,
    listener: Listener,
    keep: Callable[[list[list[Row]]], None],
) -> None:
    """Hand the jobs' rows to `keep`, in order and a few at a time, and their failures to the listener."""
    jobs = jobs if executor is None else map(portable, jobs)
    with closing(in_order(partial(describe_job, describe, True), jobs, count, executor)) as chunks:
        for chunk in chunks:
            keep(chunk)
            for failure in [row.failure for rows in chunk for row in rows if row.failure]:
                listener.fail(failure)
            listener.advance(len(chunk))
