"""The one driver: any work on each of many images, in parallel, with the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

from texcore._batch.images import Job
from texcore._batch.parallel import in_order
from texcore._core.errors import naming, with_name

Result = TypeVar("Result")

# What one bad file can cause. Any other error is a bug, which would recur for every file.
_BAD_INPUT = (ValueError, TypeError, OSError, MemoryError)


class _Failure(NamedTuple):
    message: str


def run(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    count: int,
    *,
    executor: Executor | None = None,
    progress: Callable[[int], None] | None = None,
    on_error: Callable[[str], None] | None = None,
) -> Generator[tuple[Job, Result | None], None, None]:
    """Each of `count` jobs with its `work(job)`, from this process's threads or from `executor`.

    An error gets the job's name. It is raised, unless there is an `on_error` to hear its message; that job's
    result is then None. `progress(n)` hears of n more jobs done. For an executor, `work` must pickle.
    """
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor={executor!r} has no submit(); pass a concurrent.futures executor")
    under_way: deque[Job] = deque()

    def sent(job: Job) -> Job:
        under_way.append(job)
        return job if executor is None else job.portable()

    attempt = partial(_attempt, work, on_error is not None)
    with closing(in_order(attempt, map(sent, jobs), count, executor)) as chunks:
        for chunk in chunks:
            for result in chunk:
                if isinstance(result, _Failure):
                    assert on_error
                    on_error(result.message)
                    yield under_way.popleft(), None
                else:
                    yield under_way.popleft(), result
            if progress:
                progress(len(chunk))


def _attempt(work: Callable[[Job], Result], keep_going: bool, job: Job) -> Result | _Failure:
    try:
        return work(job)
    except Exception as error:
        if keep_going and isinstance(error, _BAD_INPUT):
            return _Failure(with_name(error, job.name))
        with naming(job.name):
            raise
