"""The mean magnitude of complex bands in the window around each pixel, from running sums in float64.

Rows go in fixed strips, each of which starts its sums afresh, so the bits do not depend on the threads.
Reference: `test_agrees_with_the_definition` in tests/maps/test_gabor_energy.py.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from common cimport double_out

cdef enum:
    MOST_BANDS = 16

cdef struct Job:
    const float* bands  # [band][row][column][real, imaginary]
    const uint8_t* mask
    Py_ssize_t n_bands, height, width, reach
    float* out  # [row][column][depth], from the first band's place
    Py_ssize_t depth


cdef inline void _add_magnitudes(
    const float* pairs, const double* shares, double_out sums, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        sums[x] += shares[x] * sqrtf(pairs[2 * x] * pairs[2 * x] + pairs[2 * x + 1] * pairs[2 * x + 1])


cdef void _add_row(const Job* job, Py_ssize_t y, double sign, double* columns, Py_ssize_t pitch) noexcept nogil:
    """`columns` has a row of sums for each band, then one of pixel counts, then one of scratch."""
    cdef double* counts = columns + job.n_bands * pitch
    cdef double* shares = counts + pitch
    cdef Py_ssize_t width = job.width, x, k
    if not 0 <= y < job.height:
        return
    for x in range(width):
        shares[x] = sign if job.mask == NULL else sign * job.mask[y * width + x]
        counts[x] += shares[x]
    for k in range(job.n_bands):
        _add_magnitudes(job.bands + 2 * (k * job.height + y) * width, shares, columns + k * pitch, width)


cdef void _write_row(const Job* job, Py_ssize_t y, const double* columns, Py_ssize_t pitch) noexcept nogil:
    cdef double sums[MOST_BANDS + 1]
    cdef Py_ssize_t n_bands = job.n_bands, reach = job.reach, x, k
    cdef float* out = job.out + y * job.width * job.depth
    cdef double gain
    memset(sums, 0, sizeof(sums))
    for x in range(-reach, job.width):
        for k in range(n_bands + 1):
            sums[k] += columns[k * pitch + x + reach] - columns[k * pitch + max(x - reach - 1, -1)]
        if x >= 0:
            gain = 1 / max(sums[n_bands], 1.0)
            for k in range(n_bands):  # a running sum that returns to nothing can round below it
                out[x * job.depth + k] = <float>(max(sums[k], 0.0) * gain)


def means(
    const float[:, :, ::1] bands,  # IN: (K, H, 2 W), complex
    const uint8_t[:, ::1] mask,  # IN: the pixels that count, or None
    Py_ssize_t window, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t strip_rows,
    double[:, :, ::1] scratch,  # (n_threads, K + 2, W + window)
    float[:, :, ::1] out,  # OUT: (H, W, depth)
    Py_ssize_t place,
):
    """Fill `out[start:stop, :, place:place + K]`."""
    cdef Job job = Job(
        &bands[0, 0, 0], NULL, bands.shape[0], out.shape[0], out.shape[1], window // 2, &out[0, 0, place],
        out.shape[2],
    )
    cdef Py_ssize_t pitch = scratch.shape[2], strip, top, y
    cdef int n_threads = scratch.shape[0]
    cdef double* columns
    if mask is not None:
        job.mask = &mask[0, 0]
    for strip in prange((stop - start - 1) // strip_rows + 1, nogil=True, num_threads=n_threads):
        memset(&scratch[threadid(), 0, 0], 0, scratch.shape[1] * pitch * sizeof(double))
        columns, top = &scratch[threadid(), 0, 1], start + strip * strip_rows  # column -1 stays 0
        for y in range(top - job.reach, top + job.reach):
            _add_row(&job, y, 1, columns, pitch)
        for y in range(top, min(top + strip_rows, stop)):
            _add_row(&job, y + job.reach, 1, columns, pitch)
            _write_row(&job, y, columns, pitch)
            _add_row(&job, y - job.reach, -1, columns, pitch)
