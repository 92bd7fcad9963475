"""The driver as commands use it: with a progress bar, workers and resuming, going on past bad files."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager

from texcore._batch.driver import Result, run
from texcore._batch.images import Job
from texcore._batch.journal import Journal, Outputs, open_journal
from texcore._batch.progress import Bar, log, say
from texcore._batch.rows import Row
from texcore._batch.workers import workers
from texcore._core.threads import set_num_threads
from texcore._storage.archive import release

# Apart from 1, where nothing was done, and from 2, a wrong command line.
SOME_FAILED = 3


class Runner(Bar):
    """Does a command's work on each file, within a `with` block.

    The work goes to threads, to processes when the files are many, or to the Dask cluster at `scheduler`, so
    it must pickle. A bad file is named on standard error and left out.
    """

    def __init__(self, threads: int | None = None, scheduler: str | None = None) -> None:
        super().__init__()
        if threads:
            set_num_threads(threads)
        self._scheduler = scheduler
        self._under_way = ExitStack()
        self.n_failures = 0

    def __exit__(self, *_: object) -> None:
        self._under_way.close()
        super().__exit__()

    def fail(self, message: str, count: int = 1) -> None:
        """Report what is left out."""
        self.n_failures += count
        say(message)

    def finish(self) -> None:
        """End the command with status 3 if anything was left out."""
        if self.n_failures:
            raise SystemExit(SOME_FAILED)

    @contextmanager
    def executor(self, count: int, done: int = 0) -> Iterator[Executor | None]:
        """Start the bar and the workers for `count` files, to pass on with `progress=self.advance`."""
        self.start(done + count, done)
        with workers(self._scheduler, count) as executor:
            yield executor

    def each(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        """Each good job, in order, with its `work(job)`, which must not be None."""
        for job, result in self._run(work, jobs, len(jobs), 0):
            if result is not None:
                yield job, result

    @contextmanager
    def resuming(
        self,
        work: Callable[[Job], list[Row]],
        jobs: Iterable[Job],
        output: str | os.PathLike[str],
        settings: str,
        outputs: Outputs | None = None,
    ) -> Iterator[Journal]:
        """Do the jobs that an interrupted run with these `settings` left. Gives every good job with its rows.

        The journal lies beside `output`, and goes once the block ends with no bad file. If `work` writes
        files, `outputs(job)` names them, so that a job whose files have changed or gone is done again.
        """
        with open_journal(output, f"{release()} {settings}", outputs) as journal:
            total, left = journal.plan(jobs)
            if left < total:
                log(f"resuming: {total - left:,} of {total:,} images are done already")
            journal.record(rows for _, rows in self._run(work, journal.jobs(), left, total - left))
            yield journal
            journal.is_needed = journal.is_needed and journal.n_failures > 0

    def _run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], count: int, done: int
    ) -> Iterator[tuple[Job, Result | None]]:
        def outcomes() -> Generator[tuple[Job, Result | None], None, None]:
            with self.executor(count, done) as executor:
                yield from run(
                    work, jobs, count, executor=executor, progress=self.advance, on_error=self.fail
                )

        # If the caller fails between two results, the workers must stop too.
        return self._under_way.enter_context(closing(outcomes()))
