"""The lowest and highest value in each box of a grey surface, with boxes twice as large at each call."""

from cython.parallel cimport prange
from libc.math cimport INFINITY

from common cimport float_out

cdef enum:
    LANES = 8
    CHUNK = 256


cdef inline float _extreme(float a, float b, bint highest) noexcept nogil:
    return max(a, b) if highest else min(a, b)


cdef inline void _pool(
    const float* top, Py_ssize_t stride, int window, bint highest, float_out out, Py_ssize_t count
) noexcept nogil:
    cdef float columns[2 * CHUNK + 1]
    cdef const float* bottom = top + (window - 1) * stride
    cdef const float* third = &columns[window - 1]
    cdef Py_ssize_t x
    for x in range(2 * count + window - 2):
        columns[x] = _extreme(_extreme(top[x], top[stride + x], highest), bottom[x], highest)
    for x in range(count):
        out[x] = _extreme(_extreme(columns[2 * x], columns[2 * x + 1], highest), third[2 * x], highest)


cdef inline void _add_ranges(const float* low, const float* high, Py_ssize_t count, double* sums) noexcept nogil:
    cdef float ranges[CHUNK]
    cdef float total[LANES]
    cdef float squares[LANES]
    cdef float spread
    cdef int whole = 0
    cdef Py_ssize_t x, lane
    for x in range(count):
        spread = high[x] - low[x]
        whole += spread < <float>INFINITY
        ranges[x] = spread if spread < <float>INFINITY else <float>0
    for x in range(count, (count + LANES - 1) & -LANES):
        ranges[x] = 0
    for lane in range(LANES):
        total[lane] = squares[lane] = 0
    for x in range((count + LANES - 1) // LANES):
        for lane in range(LANES):
            total[lane] += ranges[LANES * x + lane]
            squares[lane] += ranges[LANES * x + lane] * ranges[LANES * x + lane]
    sums[0] += whole
    for lane in range(LANES):
        sums[1] += total[lane]
        sums[2] += squares[lane]


def double_boxes(
    const float[:, ::1] low, const float[:, ::1] high, int window, float[:, ::1] new_low,
    float[:, ::1] new_high, double[:, ::1] sums, int n_threads,
):
    """Pool windows of 2x2 or 3x3 cells, two cells apart.

    Each row of `sums` gains the count, sum and sum of squares of that row's finite ranges.
    """
    cdef Py_ssize_t y, chunk, x, count, width = new_low.shape[1]
    for y in prange(new_low.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        for chunk in range((width + CHUNK - 1) // CHUNK):
            x = chunk * CHUNK
            count = min(CHUNK, width - x)
            _pool(&low[2 * y, 2 * x], low.shape[1], window, False, &new_low[y, x], count)
            _pool(&high[2 * y, 2 * x], low.shape[1], window, True, &new_high[y, x], count)
            _add_ranges(&new_low[y, x], &new_high[y, x], count, &sums[y, 0])
