"""Where a command's images are described: on threads, in processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Set
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

from texcore._core.threads import CORES, get_num_threads, unpin
from texcore._storage.archive import release

# A small file's time is largely Python's, which threads cannot share; the more cores, the more they wait.
# From this many files times cores, processes repay their start.
WORTH_PROCESSES = 10_000
_SECONDS_TO_CONNECT = 10
_MOST_PROCESSES_ON_WINDOWS = 61


def workers(scheduler: str | None, n_files: int) -> AbstractContextManager[Executor | None]:
    if scheduler is not None and n_files:
        return _cluster(scheduler)
    cores = get_num_threads()
    return _processes() if cores > 1 and n_files * cores >= WORTH_PROCESSES else nullcontext()


@contextmanager
def _processes() -> Iterator[Executor]:
    count = (
        min(get_num_threads(), _MOST_PROCESSES_ON_WINDOWS) if sys.platform == "win32" else get_num_threads()
    )
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent, (CORES,))
    try:
        yield pool
    except BrokenExecutor:
        raise OSError(
            "a worker process died, perhaps for lack of memory; run again with fewer --threads"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent(cores: Set[int]) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    unpin(cores)  # another library's OpenMP may have pinned the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def wait_and_end() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait_and_end, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("--scheduler needs Dask; install it with pip install 'texcore[dask]'") from None
    with Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:
        try:
            if others := set(client.run(release).values()) - {release()}:
                raise ValueError(f"workers at {address} run texcore {min(others)}; install {release()} there")
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, ImportError) as error:
            reason = str(error) or "the scheduler went away"
            raise OSError(
                f"the cluster at {address} failed ({reason}); fix that and run again to resume"
            ) from None
