"""The variogram of a grey surface: sums of (z[p + lag] - z[p])² over pairs along rows and down columns.

Floats are summed in fixed lanes and per row, so the bits depend on neither threads nor vector width.
Reference: `variogram_dimension` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from common cimport pixel
from lanes cimport dot
from source_rows cimport start_of

cdef enum:
    RUN = 512  # pairs at a time; their squares fit 32 bits if they are bytes


cdef inline void _add_pairs(
    const pixel* first, const uint8_t* inside, Py_ssize_t offset, Py_ssize_t n_pairs, double* sums
) noexcept nogil:
    """Add the count and the squared differences of pairs `offset` apart, where both are inside any mask."""
    cdef double gaps[RUN]
    cdef int16_t gap
    cdef int32_t squares, counted
    cdef Py_ssize_t run, x, count
    for run in range((n_pairs + RUN - 1) // RUN):
        count = counted = min(<Py_ssize_t>RUN, n_pairs - run * RUN)
        if pixel is uint8_t and inside == NULL:
            squares = 0
            for x in range(count):
                gap = first[x + offset] - first[x]
                squares += gap * gap
            sums[1] += squares
        else:
            for x in range(count):
                gaps[x] = <double>first[x + offset] - first[x]
            if inside != NULL:
                counted = 0
                for x in range(count):
                    gaps[x] *= inside[x] & inside[x + offset]
                    counted += inside[x] & inside[x + offset]
                inside += count
            sums[1] += dot(gaps, gaps, count)
        sums[0] += counted
        first += count


def sum_squares(
    const pixel[:, ::1] plane, const uint8_t[:, ::1] mask, const int64_t[::1] lags, double[:, :, :, ::1] sums,
    int n_threads,
):
    """Sum the pairs that start in each row.

    Parameters
    ----------
    plane : (H, W), IN
    mask : (H, W) of 0 and 1, or None, IN
    lags : (n_lags,), IN
    sums : (H, n_lags, 2, 2) of zeros, INOUT
        Along the row, then down the columns: the number of pairs and their sum of squared differences.
    """
    cdef const uint8_t* start = start_of(mask)
    cdef const uint8_t* inside
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1], y, k
    for y in prange(height, nogil=True, num_threads=n_threads, schedule="static"):
        inside = start + y * width if start != NULL else NULL
        for k in range(lags.shape[0]):
            _add_pairs(&plane[y, 0], inside, lags[k], width - lags[k], &sums[y, k, 0, 0])
            if y + lags[k] < height:
                _add_pairs(&plane[y, 0], inside, lags[k] * width, width, &sums[y, k, 1, 0])
