"""Keeping BLAS on one thread while texcore multiplies small matrices.

Its threads spin between calls, and NumPy and SciPy each bring a pool of their own. Beside the threads of a
batch or a kernel, that makes the work two to six times slower.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_limited = threading.Lock()


@cache
def _libraries(with_scipy: bool) -> Any:
    """The search is slow, so it is made again only once SciPy's BLAS has been loaded."""
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas")
    # A BLAS on OpenMP shares the kernels' pool, and a limit on it would reach them.
    paths = [each["filepath"] for each in found.info() if each.get("threading_layer") != "openmp"]
    return found.select(filepath=paths)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, and only the thread that set it may lift it. Others do nothing."""
    if not _limited.acquire(blocking=False):
        yield
        return
    try:
        with _libraries("scipy.linalg" in sys.modules).limit(limits=1):
            yield
    finally:
        _limited.release()
