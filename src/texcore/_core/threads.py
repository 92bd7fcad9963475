"""How many threads a kernel may use."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from texcore._core import options

MAX_THREADS = 1024
# Waking a thread costs tens of microseconds, and far more on a busy machine.
_NANOSECONDS_PER_THREAD = 150_000


def _starting_count() -> int:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        return 1
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return min(int(requested), MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Local(threading.local):
    serial = False


_count = _starting_count()
_forked = False
_local = _Local()


def _after_fork() -> None:
    # libgomp's pool does not survive a fork: a second thread in the child would hang.
    global _count, _forked
    _count, _forked = 1, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def set_num_threads(count: int) -> None:
    """Set how many threads kernels and batches may use. Results do not depend on it.

    Parameters
    ----------
    count : int
        From 1 to 1024, for the whole process. A forked child stays at 1 whatever is asked.

    Examples
    --------
    >>> import texcore
    >>> before = texcore.get_num_threads()
    >>> texcore.set_num_threads(1)
    >>> texcore.get_num_threads()
    1
    >>> texcore.set_num_threads(before)
    """
    global _count
    count = options.integer("count", count, 1, MAX_THREADS)
    _count = 1 if _forked else count


def get_num_threads() -> int:
    """How many threads kernels and batches may use.

    The default is OMP_NUM_THREADS, or else every core that the process may run on. A `multiprocessing`
    worker starts at 1.

    Returns
    -------
    int
        The most threads that a call from this thread would use. Small calls use fewer.

    Examples
    --------
    >>> import texcore
    >>> texcore.get_num_threads() >= 1
    True
    """
    return 1 if _local.serial else _count


def threads_for(nanoseconds: float) -> int:
    """The thread count for a kernel call that would take about this long on one thread."""
    if nanoseconds < 2 * _NANOSECONDS_PER_THREAD:
        return 1
    return min(get_num_threads(), int(nanoseconds // _NANOSECONDS_PER_THREAD))


@contextmanager
def serial() -> Iterator[None]:
    """Keep this thread's kernels on one thread, because its caller already fills the cores."""
    before, _local.serial = _local.serial, True
    try:
        yield
    finally:
        _local.serial = before
