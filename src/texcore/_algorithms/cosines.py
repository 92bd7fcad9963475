"""The 2-D cosine transform, in place: by a kernel where a side suits it, and otherwise by SciPy."""

from functools import lru_cache

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import cosines as kernel
from texcore._core.threads import threads_for

# Python sees Ctrl-C only between kernel calls.
_VALUES_PER_CALL = 2**25


def padded_planes(count: int, height: int, width: int) -> Floats:
    """Room for `cosine_transform`, to be filled up to `width`."""
    # An odd number of cache lines, or a column's rows would evict each other.
    pitch = kernel.LINES * (-(-width // kernel.LINES) | 1)
    size = count * height * pitch
    spare = np.empty(size + kernel.LINES, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(count, height, pitch)


def cosine_transform(planes: Floats, width: int, *, inverse: bool) -> None:
    """Replace each of the `padded_planes` by its `dctn` or `idctn`, with `norm="forward"`."""
    step = max(1, _VALUES_PER_CALL // planes[0].size)
    for start in range(0, len(planes), step):
        some = planes[start : start + step]
        n_threads = threads_for(some.size)
        for axis, size in (1, planes.shape[1]), (2, width):
            if tables := _tables(size):
                scratch = np.empty((n_threads, 2 * kernel.LINES * (size + 8)), np.float32)
                kernel.transform(some, width, axis == 1, inverse, *tables, scratch)
            else:
                _by_scipy(some[:, :, :width], axis, inverse, n_threads)


def _by_scipy(values: Floats, axis: int, inverse: bool, n_threads: int) -> None:
    from scipy.fft import dct, idct

    found = (idct if inverse else dct)(values, axis=axis, norm="forward", overwrite_x=True, workers=n_threads)
    if not np.may_share_memory(found, values):  # another scipy.fft backend need not work in place
        values[:] = found


@lru_cache(maxsize=64)
def _tables(size: int) -> tuple[Array, Array, Floats, Floats] | None:
    """The kernel's radices, places, roots and shifts, or None for a size with a prime factor above 5."""
    radices, rest = [], size
    for radix in (4, 2, 3, 5):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    if rest > 1 or not radices:
        return None
    places = np.arange(size, dtype=np.int32).reshape(radices[::-1]).T.ravel()
    roots, shifts = np.exp(np.outer([2j, 0.5j], np.pi * np.arange(size) / size)).astype(np.complex64)
    return np.array(radices, np.int32), places, roots.view(np.float32), shifts.view(np.float32)
