"""The steps of a SIFT descriptor, shared by dense SIFT and affine regions.

Each pixel holds its 8 orientation bins side by side, so one vector operation pools all of them. A cell's
weights are separable: `weights[cell, tap]` covers the 2b − 1 pixels about its centre, for a cell size b.
"""

from libc.math cimport fabsf, sqrtf
from libc.string cimport memset

from common cimport float_out

cdef enum:
    BINS = 8
    CELLS = 4
    LENGTH = 128


cdef inline float turns(float x, float y) noexcept nogil:
    """atan2(y, x) in whole turns, 0 to 1, within 1e-6. Unlike libm's, it vectorises."""
    cdef float across = fabsf(x), down = fabsf(y)
    cdef float ratio = min(across, down) / max(max(across, down), <float>1e-30)
    cdef float square = ratio * ratio
    cdef float angle = ratio * (<float>0.15915132 + square * (<float>-0.05293867 + square * (
        <float>0.03080340 + square * (<float>-0.01853087 + square * (
            <float>0.00837907 + square * <float>-0.00186549
        ))
    )))
    angle = <float>0.25 - angle if down > across else angle
    angle = <float>0.5 - angle if x < 0 else angle
    return 1 - angle if y < 0 else angle


cdef inline void polar_gradients(
    const float* row, Py_ssize_t stride, Py_ssize_t count, float n_bins, float_out sizes, float_out angles
) noexcept nogil:
    """The central differences at `count` pixels from `row`, with angles in bins."""
    cdef Py_ssize_t x
    cdef float across, down
    for x in range(count):
        across = row[x + 1] - row[x - 1]
        down = row[x + stride] - row[x - stride]
        sizes[x] = sqrtf(across * across + down * down)
        angles[x] = n_bins * turns(across, down)


cdef inline void bin_gradients(
    const float* row, Py_ssize_t stride, Py_ssize_t count, float* scratch, float_out bins
) noexcept nogil:
    """Split each gradient between its two nearest bins. `scratch` holds 2 * count."""
    cdef float* sizes = scratch
    cdef float* angles = scratch + count
    cdef Py_ssize_t x
    cdef int low
    cdef float upper
    polar_gradients(row, stride, count, BINS, sizes, angles)
    memset(bins, 0, count * BINS * sizeof(float))
    for x in range(count):
        low = <int>angles[x]
        upper = sizes[x] * (angles[x] - low)
        bins[x * BINS + (low & 7)] = sizes[x] - upper
        bins[x * BINS + ((low + 1) & 7)] = upper


cdef inline void pool_down(
    const float* bins, Py_ssize_t first, Py_ssize_t n_rows, Py_ssize_t length,
    const float* weights, Py_ssize_t cell, float_out pooled,
) noexcept nogil:
    """The four cell rows that start at row `first` of a ring of `n_rows` rows, each `length` floats."""
    cdef Py_ssize_t n_taps = 2 * cell - 1, index, pair, x
    cdef const float* taps
    cdef const float* upper
    cdef const float* lower
    cdef float* out
    cdef float above, below
    for index in range(CELLS):
        taps, out = weights + index * n_taps, pooled + index * length
        upper, above = bins + (first + index * cell) % n_rows * length, taps[0]
        for x in range(length):
            out[x] = above * upper[x]
        for pair in range(1, cell):
            upper = bins + (first + index * cell + 2 * pair - 1) % n_rows * length
            lower = bins + (first + index * cell + 2 * pair) % n_rows * length
            above, below = taps[2 * pair - 1], taps[2 * pair]
            for x in range(length):
                out[x] += above * upper[x] + below * lower[x]


cdef inline float inverse_norm(const float* values) noexcept nogil:
    cdef float sums[32]
    cdef Py_ssize_t lane
    cdef float total = 0
    for lane in range(32):
        sums[lane] = (values[lane] * values[lane] + values[lane + 32] * values[lane + 32]) + (
            values[lane + 64] * values[lane + 64] + values[lane + 96] * values[lane + 96]
        )
    for lane in range(BINS):
        sums[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24])
    for lane in range(4):
        total += sums[lane] + sums[lane + 4]
    # Below this, a standardised image's gradients are rounding errors, which must not become a descriptor.
    return 1 / sqrtf(total) if total > <float>1e-10 else 0


cdef inline void pool_across(
    const float* pooled, Py_ssize_t length, const float* weights, Py_ssize_t cell, float_out out
) noexcept nogil:
    """The descriptor whose cell rows start at `pooled`: unit length, capped at 0.2, unit length again."""
    cdef Py_ssize_t n_taps = 2 * cell - 1, row, column, tap, index
    cdef float sums[CELLS][BINS]
    cdef const float* source
    cdef float weight, gain
    for column in range(CELLS):
        for row in range(CELLS):
            for index in range(BINS):
                sums[row][index] = 0
        for tap in range(n_taps):
            weight = weights[column * n_taps + tap]
            source = pooled + (column * cell + tap) * BINS
            for row in range(CELLS):
                for index in range(BINS):
                    sums[row][index] += weight * source[row * length + index]
        for row in range(CELLS):
            for index in range(BINS):
                out[(row * CELLS + column) * BINS + index] = sums[row][index]
    gain = inverse_norm(out)
    for index in range(LENGTH):
        out[index] = min(gain * out[index], <float>0.2)
    gain = inverse_norm(out)
    for index in range(LENGTH):
        out[index] *= gain
