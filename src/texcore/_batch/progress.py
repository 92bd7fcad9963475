"""The progress bar, on standard error."""

import sys
import time
from contextlib import suppress
from typing import Self

from texcore._core.escape import printable

_SECONDS_BETWEEN_LOG_LINES = 10


def say(message: object) -> None:
    """One line for the user, on standard error."""
    log(f"texcore: {printable(message)}")


def log(line: str) -> None:
    """Print to standard error. A reader that has gone must not end the work."""
    with suppress(OSError):
        print(line, file=sys.stderr)


class Bar:
    """A bar on a terminal, within a `with` block. A log gets a line now and then."""

    def __init__(self) -> None:
        self._done = self._total = 0
        self._logged_at = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            caption = progress.TextColumn("{task.description}", markup=False)
            self._bar = progress.Progress(
                *(
                    progress.BarColumn(),
                    progress.TaskProgressColumn(),
                    progress.TimeRemainingColumn(),
                    caption,
                ),
                console=Console(stderr=True, markup=False, emoji=False, highlight=False),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def start(self, total: int, done: int = 0) -> None:
        """Begin to count images."""
        self._total, self._done = total, done
        if self._bar:
            self._bar.reset(self._task, total=1)
        self.advance(0)

    def advance(self, count: int) -> None:
        """Count more images as done."""
        self._done += count
        self.show(f"{self._done:,} of {self._total:,} images", self._done / max(self._total, 1))

    def show(self, caption: str, share: float) -> None:
        """Say what is going on, and what share of the work is done."""
        if self._bar:
            self._bar.update(self._task, description=printable(caption), total=1, completed=share)
        elif time.monotonic() > self._logged_at + _SECONDS_BETWEEN_LOG_LINES:
            self._logged_at = time.monotonic()
            log(f"{share:4.0%} {printable(caption)}")
