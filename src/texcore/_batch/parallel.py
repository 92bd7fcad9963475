"""Many independent jobs, run on threads or on an executor, with the results streamed in order.

Jobs travel in chunks sized by how long the earlier ones took, and only a few chunks for each busy worker are
under way at once. So tiny jobs pay little for being handed over, and memory does not grow with their number.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from time import perf_counter
from typing import TypeAlias, TypeVar

from texcore._core.blas import one_blas_thread
from texcore._core.threads import get_num_threads, serial, with_room

Job = TypeVar("Job")
Result = TypeVar("Result")
Timed: TypeAlias = tuple[list[Result], float]

# Threads take turns at a job's Python, so each needs about this much of the job's time to be of use.
_JOB_SECONDS_PER_THREAD = 20e-6
# On a busy machine, a thread that loses its core in mid-turn holds up the others.
_JOB_SECONDS_PER_CROWDED_THREAD = 500e-6
_SHORTEST_THREADED_BATCH = 2e-3
_THREAD_CHUNK_SECONDS, _EXECUTOR_CHUNK_SECONDS = 0.02, 0.2
_LARGEST_CHUNK = 512
_FIRST_WINDOW = 16


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], count: int, executor: Executor | None = None
) -> Generator[list[Result], None, None]:
    """`work(job)` for each of `count` jobs, a list at a time. Closing the iterator drops the jobs left.

    Without an executor, jobs run in the calling thread until they prove slow enough to share among threads.
    """
    jobs = iter(jobs)
    if executor is not None:
        yield from _shared(work, jobs, count, executor, None, _EXECUTOR_CHUNK_SECONDS)
        return
    size, earlier_pace = 1, 0.0
    while chunk := list(islice(jobs, size)):
        began = perf_counter()
        results = [work(job) for job in chunk]
        pace = (perf_counter() - began) / len(chunk)
        count -= len(chunk)
        yield results
        # One slow chunk may be a cold cache or a busy machine.
        sure_pace = pace if pace > _THREAD_CHUNK_SECONDS else min(pace, earlier_pace)
        n_threads = min(get_num_threads(), int(sure_pace / _JOB_SECONDS_PER_THREAD))
        n_threads = with_room(n_threads, int(sure_pace / _JOB_SECONDS_PER_CROWDED_THREAD))
        if n_threads > 1 and count > 1 and sure_pace * count > _SHORTEST_THREADED_BATCH:
            yield from _on_threads(work, jobs, count, sure_pace, n_threads)
            return
        size = min(4 * size, _jobs_in(_SHORTEST_THREADED_BATCH, pace)) if earlier_pace else 1
        earlier_pace = pace


def _jobs_in(seconds: float, pace: float) -> int:
    return max(1, min(int(seconds / max(pace, 1e-9)), _LARGEST_CHUNK))


def _on_threads(
    work: Callable[[Job], Result], jobs: Iterator[Job], count: int, pace: float, n_threads: int
) -> Iterator[list[Result]]:
    pool, stop = ThreadPoolExecutor(n_threads, "texcore"), threading.Event()
    try:
        with one_blas_thread():
            yield from _shared(work, jobs, count, pool, stop, pace)
    finally:
        stop.set()
        pool.shutdown(wait=False)


def _shared(
    work: Callable[[Job], Result],
    jobs: Iterator[Job],
    count: int,
    executor: Executor,
    stop: threading.Event | None,
    pace: float,
) -> Iterator[list[Result]]:
    chunk_seconds = _THREAD_CHUNK_SECONDS if stop else _EXECUTOR_CHUNK_SECONDS
    workers = float(get_num_threads() if stop else _FIRST_WINDOW / 2)
    pending: deque[tuple[Future[Timed[Result]], list[Job]]] = deque()
    began, busy = perf_counter(), 0.0

    def submit(chunk: list[Job]) -> Future[Timed[Result]]:
        # Dask searches a task's arguments for keys and tasks; a partial hides them. It also answers a task
        # that it has seen with the old result, though the files may have changed; random bytes make it new.
        return executor.submit(partial(_run_chunk, work, chunk, stop, os.urandom(16)))

    try:
        while True:
            while len(pending) < 2 * workers:
                # Chunks shrink towards the end, so that the workers finish together.
                size = min(_jobs_in(chunk_seconds, pace), max(int(count / (2 * workers)), 1))
                if not (chunk := list(islice(jobs, size))):
                    break
                count -= len(chunk)
                pending.append((submit(chunk), chunk))
            if not pending:
                return
            future, chunk = pending.popleft()
            if not stop and future.exception():
                # Dask fails a future whose worker dies just as the result is being fetched.
                future = submit(chunk)
            results, seconds = future.result()
            pace, busy = seconds / len(results), busy + seconds
            # An executor does not say how many workers it has, but their busy time does.
            workers = max(workers, 1.5 * busy / (perf_counter() - began))
            yield results
    finally:
        for future, _ in pending:
            future.cancel()


def _run_chunk(
    work: Callable[[Job], Result], chunk: list[Job], stop: threading.Event | None, _nonce: bytes
) -> Timed[Result]:
    began = perf_counter()
    with serial(), one_blas_thread():
        results = [work(job) for job in chunk if not (stop and stop.is_set())]
    return results, perf_counter() - began
