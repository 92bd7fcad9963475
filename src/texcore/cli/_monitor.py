"""Progress and bad files, on standard error."""

import sys
import time
from types import TracebackType
from typing import Self

from texcore._core.escape import printable

# Apart from 1, where nothing was done, and from 2, a wrong command line.
SOME_FAILED = 3
_SECONDS_BETWEEN_LOG_LINES = 10


class Monitor:
    """A bar on a terminal. A log gets a line now and then."""

    def __init__(self) -> None:
        self.n_failures = self._done = self._total = 0
        self._logged_at = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

            from texcore.report.console import console

            columns = BarColumn(), MofNCompleteColumn(), "images", TimeRemainingColumn()
            self._bar = Progress(
                *columns, console=console(stderr=True), transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()

    def start(self, total: int, done: int = 0) -> None:
        self._total, self._done = total, done
        if self._bar:
            self._bar.reset(self._task, total=total, completed=done)
        if done:
            print(f"resuming: {done:,} of {total:,} images are done already", file=sys.stderr)

    def advance(self, count: int) -> None:
        self._done += count
        if self._bar:
            self._bar.advance(self._task, count)
        elif time.monotonic() > self._logged_at + _SECONDS_BETWEEN_LOG_LINES:
            self._logged_at = time.monotonic()
            print(f"{self._done:,} of {self._total:,} images", file=sys.stderr)

    def fail(self, message: str) -> None:
        self.n_failures += 1
        print(f"texcore: {printable(message)}", file=sys.stderr)
