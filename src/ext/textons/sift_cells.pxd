"""The steps of a SIFT descriptor, shared by dense SIFT and affine regions.

Each pixel holds its 8 orientation bins side by side, so one vector operation pools all of them. A cell's
weights are separable: `weights[cell, tap]` covers the 2b − 1 pixels about its centre, for a cell size b.
Reference: `sift` in tests/reference/textons.py.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memset

from common cimport float_out

cdef enum:
    BINS = 8
    CELLS = 4  # along each side
    CELL_ROW = CELLS * BINS
    LENGTH = CELLS * CELL_ROW
    RUN = 256  # pixels binned at a time


cdef inline float turns(float x, float y) noexcept nogil:
    """atan2(y, x) in whole turns, 0 to 1, within 1e-6. Unlike libm's, it vectorises."""
    cdef float across = fabsf(x), down = fabsf(y)
    cdef float ratio = min(across, down) / max(max(across, down), <float>1e-30)
    cdef float square = ratio * ratio  # a polynomial covers the first eighth of a turn, and symmetry the rest
    cdef float angle = ratio * (<float>0.15915132 + square * (<float>-0.05293867 + square * (
        <float>0.03080340 + square * (<float>-0.01853087 + square * (
            <float>0.00837907 + square * <float>-0.00186549
        ))
    )))
    angle = <float>0.25 - angle if down > across else angle
    angle = <float>0.5 - angle if x < 0 else angle
    return 1 - angle if y < 0 else angle


cdef inline void split_gradients(
    const float* row, Py_ssize_t stride, Py_ssize_t count, float n_bins,
    int32_t* lows, float_out lower, float_out upper,
) noexcept nogil:
    """For the central differences at `count` pixels: the bin below, its share, and the next bin's share.

    A direction just short of a whole turn may round to bin `n_bins`, which the caller wraps.
    """
    cdef Py_ssize_t x
    cdef float across, down, size, angle
    for x in range(count):
        across = row[x + 1] - row[x - 1]
        down = row[x + stride] - row[x - stride]
        size, angle = sqrtf(across * across + down * down), n_bins * turns(across, down)
        lows[x] = <int32_t>angle
        upper[x] = size * (angle - lows[x])
        lower[x] = size - upper[x]


cdef inline void bin_gradients(
    const float* row, Py_ssize_t stride, Py_ssize_t count, float_out bins
) noexcept nogil:
    """The 8 bins of each of `count` pixels."""
    cdef int32_t lows[RUN]
    cdef float lower[RUN]
    cdef float upper[RUN]
    cdef Py_ssize_t x, length
    memset(bins, 0, count * BINS * sizeof(float))
    while count > 0:
        length = min(count, <Py_ssize_t>RUN)
        split_gradients(row, stride, length, BINS, lows, lower, upper)
        for x in range(length):
            bins[x * BINS + (lows[x] & (BINS - 1))] = lower[x]
            bins[x * BINS + ((lows[x] + 1) & (BINS - 1))] = upper[x]
        row, bins, count = row + length, bins + length * BINS, count - length


cdef inline void pool_down(
    const float* bins, Py_ssize_t first, Py_ssize_t n_rows, Py_ssize_t length,
    const float* weights, Py_ssize_t cell, float_out pooled,
) noexcept nogil:
    """The four cell rows that start at row `first` of a ring of `n_rows` rows, each `length` floats."""
    cdef Py_ssize_t n_taps = 2 * cell - 1, index, row, pair, x
    cdef const float* taps
    cdef const float* upper
    cdef const float* lower
    cdef float* out
    cdef float above, below
    for index in range(CELLS):
        taps, out = weights + index * n_taps, pooled + index * length
        row = (first + index * cell) % n_rows
        upper, above = bins + row * length, taps[0]
        for x in range(length):
            out[x] = above * upper[x]
        for pair in range(1, cell):
            row = row + 1 if row + 1 < n_rows else 0
            upper = bins + row * length
            row = row + 1 if row + 1 < n_rows else 0
            lower = bins + row * length
            above, below = taps[2 * pair - 1], taps[2 * pair]
            for x in range(length):
                out[x] += above * upper[x] + below * lower[x]


cdef inline float add_lanes(const float* sums) noexcept nogil:
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline float inverse_norm(const float* sums) noexcept nogil:
    """From eight partial sums of squares."""
    cdef float total = add_lanes(sums)
    # Below this, a standardised image's gradients are rounding errors, which must not become a descriptor.
    return 1 / sqrtf(total) if total > <float>1e-10 else 0


cdef inline void pool_column(
    const float* top, Py_ssize_t length, const float* taps, Py_ssize_t n_taps,
    float_out cells, float_out squares,
) noexcept nogil:
    """One column of four cells, whose squares are added to `squares`."""
    cdef const float* upper = top + length
    cdef const float* lower = top + 2 * length
    cdef const float* bottom = top + 3 * length
    cdef Py_ssize_t lane, tap
    cdef float a, b, c, d
    for lane in range(BINS):  # the compiler vectorises this loop, if the one over taps is sure to run
        a = b = c = d = 0
        tap = 0
        while True:
            a += taps[tap] * top[tap * BINS + lane]
            b += taps[tap] * upper[tap * BINS + lane]
            c += taps[tap] * lower[tap * BINS + lane]
            d += taps[tap] * bottom[tap * BINS + lane]
            tap += 1
            if tap == n_taps:
                break
        cells[lane], cells[CELL_ROW + lane], cells[2 * CELL_ROW + lane], cells[3 * CELL_ROW + lane] = a, b, c, d
        squares[lane] += (a * a + b * b) + (c * c + d * d)


cdef inline void pool_across(
    const float* pooled, Py_ssize_t length, const float* weights, Py_ssize_t cell, float_out out
) noexcept nogil:
    """The descriptor whose cell rows start at `pooled`: unit length, capped at 0.2, unit length again."""
    cdef Py_ssize_t n_taps = 2 * cell - 1, row, column, lane, index
    cdef float values[LENGTH]
    cdef float squares[BINS]
    cdef float sums[CELLS]
    cdef float gain
    for lane in range(BINS):
        squares[lane] = 0
    for column in range(CELLS):
        pool_column(
            pooled + column * cell * BINS, length, weights + column * n_taps, n_taps, values + column * BINS,
            squares,
        )
    gain = inverse_norm(squares)
    for lane in range(BINS):
        for row in range(CELLS):
            sums[row] = 0
        for column in range(CELLS):
            for row in range(CELLS):
                index = (row * CELLS + column) * BINS + lane
                values[index] = min(gain * values[index], <float>0.2)
                sums[row] += values[index] * values[index]
        squares[lane] = (sums[0] + sums[1]) + (sums[2] + sums[3])
    gain = inverse_norm(squares)
    for index in range(LENGTH):
        out[index] = gain * values[index]
