"""How many threads a kernel may use."""

import os
import sys
import threading
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress

from texcore._core import cores, options

_AFFINITY = cores.allowed()
# OpenMP loads with texcore, since threadpoolctl limits only the libraries that are already loaded.
from texcore._core.kernels import openmp  # noqa: E402

MAX_THREADS = 1024
# Waking a thread costs tens of microseconds. If one has lost its core, the rest spin for milliseconds.
_NANOSECONDS_PER_THREAD, _NANOSECONDS_PER_CROWDED_THREAD = 150_000, 100_000_000
# The part of a core that other programs may take without counting: a desktop's hum, and the clock's noise.
_BACKGROUND = 0.3

_BOUND = openmp.bound_cores() if sys.platform == "linux" else set()
CORES = _BOUND or _AFFINITY
_ADAPTS = os.environ.get("OMP_DYNAMIC", "").strip().lower() != "false"


def _requested_count() -> int:
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(requested) if requested.isdecimal() else 0


def _starting_count() -> int:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        return 1
    return min(_requested_count() or min(len(CORES), cores.quota() or MAX_THREADS), MAX_THREADS)


def unpin(allowed: Set[int] = CORES) -> None:
    """Free the calling thread from the first core, where OMP_PROC_BIND puts every thread that calls OpenMP.

    The threads and processes that it starts would be there too. OpenMP's own workers stay pinned.
    """
    if sys.platform == "linux" and _BOUND:
        openmp.bind()
        with suppress(OSError):  # those cores have been taken away
            os.sched_setaffinity(0, allowed)


class _Local(threading.local):
    serial = False
    overruled_limit = 0  # OpenMP's limit when `set_num_threads` was last called

    def __init__(self) -> None:
        unpin(_AFFINITY if threading.current_thread() is threading.main_thread() else CORES)


_count = _starting_count()
_NO_LIMIT = (0, _requested_count() or len(CORES))
_forked = False
_local = _Local()
_load = cores.Load(CORES)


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
        From 1 to 1024, for the whole process. It overrules a `threadpoolctl` limit that is already in force.
        A forked child stays at 1 whatever is asked.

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
    _local.overruled_limit = openmp.max_threads()


def get_num_threads() -> int:
    """How many threads kernels and batches may use.

    The default is OMP_NUM_THREADS, or else the cores that the process may run on, within its container's
    CPU quota. A `multiprocessing` worker starts at 1. A `threadpoolctl` limit on OpenMP lowers the count
    while it lasts.

    Returns
    -------
    int
        The most threads that a call from this thread would use. Small calls use fewer, and so do calls made
        while other programs fill the cores, unless OMP_DYNAMIC is false.

    Examples
    --------
    >>> import texcore
    >>> texcore.get_num_threads() >= 1
    True
    """
    if _local.serial:
        return 1
    limit = openmp.max_threads()
    if limit == _local.overruled_limit:
        return _count
    _local.overruled_limit = 0
    return _count if limit in _NO_LIMIT else min(_count, limit)


def threads_for(nanoseconds: float) -> int:
    """The thread count for a kernel call that would take about this long on one thread.

    The answer follows the machine's load, so ask once for a call and its scratch space.
    """
    if _local.serial or nanoseconds < 2 * _NANOSECONDS_PER_THREAD:
        return 1
    count = min(get_num_threads(), int(nanoseconds // _NANOSECONDS_PER_THREAD))
    return with_room(count, int(nanoseconds // _NANOSECONDS_PER_CROWDED_THREAD))


def with_room(count: int, regardless: int) -> int:
    """How many of `count` threads would each have a core to itself now, but no fewer than `regardless`."""
    if count <= max(regardless, 1) or not _ADAPTS or (taken := _load.taken()) < _BACKGROUND:
        return count
    # Other programs count twice, because our threads may have been keeping them from half of what they want.
    return min(count, max(1, regardless, int(len(CORES) - 2 * (taken - _BACKGROUND))))


@contextmanager
def serial() -> Iterator[None]:
    """Keep this thread's kernels on one thread, because its caller already fills the cores."""
    before, _local.serial = _local.serial, True
    try:
        yield
    finally:
        _local.serial = before
