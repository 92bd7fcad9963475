"""The two passes of the Karhunen-Loève transform: products of centred planes, and their projection.

Reference: `car` with `decorrelate=True` in tests/reference/car.py.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport uint8_t

from common cimport double_out
from lanes cimport dot
from source_rows cimport Source, load_inside, source_of, start_of


def products(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const uint8_t[:, ::1] mask,
    const double[::1] means, double[:, :, ::1] scratch, double[:, :, ::1] rows,
):
    """Sum the products of centred planes along each row.

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    mask : (H, W) of 0 and 1, or None, IN
    means : (C,), IN
    scratch : (threads, C, W), SCRATCH
    rows : (H, C, C), OUT
        Only the lower triangles are written.
    """
    cdef Source source = source_of(planes, itemsize)
    cdef const uint8_t* inside = start_of(mask)
    cdef Py_ssize_t y, i, j, thread
    cdef int n_threads = scratch.shape[0]
    for y in prange(source.height, nogil=True, num_threads=n_threads, schedule="static"):
        thread = threadid()
        for i in range(planes.shape[0]):
            load_inside(&source, inside, i, y, means[i], &scratch[thread, i, 0])
            for j in range(i + 1):
                rows[y, i, j] = dot(&scratch[thread, i, 0], &scratch[thread, j, 0], source.width)


cdef inline void _mix(
    const double* rows, const double* weights, Py_ssize_t n_rows, Py_ssize_t width, double_out out
) noexcept nogil:
    cdef Py_ssize_t row, x
    for x in range(width):
        out[x] = weights[0] * rows[x]
    for row in range(1, n_rows):
        for x in range(width):
            out[x] += weights[row] * rows[row * width + x]


def project(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const double[::1] means,
    const double[:, ::1] axes, double[:, :, ::1] scratch, double[:, :, ::1] out,
):
    """Project each centred colour on the axes.

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    means : (C,), IN
    axes : (C, C), one in each row, IN
    scratch : (threads, C, W), SCRATCH
    out : (C, H, W), OUT
    """
    cdef Source source = source_of(planes, itemsize)
    cdef Py_ssize_t y, i, thread, n_planes = planes.shape[0]
    cdef int n_threads = scratch.shape[0]
    for y in prange(source.height, nogil=True, num_threads=n_threads, schedule="static"):
        thread = threadid()
        for i in range(n_planes):
            load_inside(&source, NULL, i, y, means[i], &scratch[thread, i, 0])
        for i in range(n_planes):
            _mix(&scratch[thread, 0, 0], &axes[i, 0], n_planes, source.width, &out[i, y, 0])
