"""Weighted sums of whole rows, which vectorise: resampling along one axis, and a small matrix product."""

from cython.parallel cimport prange
from libc.string cimport memset

from common cimport float_out


cdef void mix_rows(
    const float* plane, Py_ssize_t width, const int* rows, const float* taps, Py_ssize_t n_taps, float_out out
) noexcept nogil:
    cdef const float *a
    cdef const float *b
    cdef const float *c
    cdef const float *d
    cdef Py_ssize_t k, x
    memset(out, 0, width * sizeof(float))
    for k in range(0, n_taps, 4):
        a, b = plane + rows[k] * width, plane + rows[k + 1] * width
        c, d = plane + rows[k + 2] * width, plane + rows[k + 3] * width
        for x in range(width):
            out[x] += (taps[k] * a[x] + taps[k + 1] * b[x]) + (taps[k + 2] * c[x] + taps[k + 3] * d[x])


def resample_rows(
    const float[:, ::1] plane, const int[:, ::1] rows, const float[:, ::1] taps, float[:, ::1] out,
    int n_threads,
):
    """out[y] = sum of taps[y, k] * plane[rows[y, k]]. The number of taps is a multiple of 4."""
    cdef Py_ssize_t y
    for y in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        mix_rows(&plane[0, 0], plane.shape[1], &rows[y, 0], &taps[y, 0], taps.shape[1], &out[y, 0])


def multiply(const float[:, ::1] rows, const float[:, ::1] matrix, float[:, ::1] out):
    """out = rows @ matrix, summed in a fixed order."""
    cdef Py_ssize_t i, k, x
    cdef const float* line
    cdef float* sums
    cdef float value
    with nogil:
        memset(&out[0, 0], 0, out.shape[0] * out.shape[1] * sizeof(float))
        for k in range(matrix.shape[0]):
            for i in range(rows.shape[0]):
                line, sums, value = &matrix[k, 0], &out[i, 0], rows[i, k]
                for x in range(matrix.shape[1]):
                    sums[x] += value * line[x]


def transpose(const float[:, ::1] plane, float[:, ::1] out, int n_threads):
    """out = plane.T, in strips of 8 rows, which NumPy's strided copy does not keep in cache."""
    cdef Py_ssize_t height = plane.shape[0], strip, x, y
    for strip in prange((height + 7) // 8, nogil=True, num_threads=n_threads, schedule="static"):
        for x in range(plane.shape[1]):
            for y in range(8 * strip, min(8 * strip + 8, height)):
                out[x, y] = plane[y, x]
