"""The range of values in each cell of a grey surface, for cells that double in side.

A cell of side s has (s + 1)² pixels, because it shares its edges. The smallest come from 3x3 windows, and
each larger one from four cells. A strip of 64 rows and 256 columns goes through all sizes at once.
Reference: `differential_dimension` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from common cimport pixel

cdef enum:
    ROWS = 32  # of the smallest cells, in a tile
    COLUMNS = 128
    LANES = 4

cdef enum:  # the sums of one size of cell
    COUNT, TOTAL, SQUARES, N_SUMS


cdef inline pixel _extreme(pixel a, pixel b, bint highest) noexcept nogil:
    return max(a, b) if highest else min(a, b)


cdef inline void _pool(
    const pixel* cells, Py_ssize_t stride, int window, bint highest, pixel* out, Py_ssize_t n_rows,
    Py_ssize_t n_columns,
) noexcept nogil:
    """Pool windows of 2x2 or 3x3 cells, two apart, into a tile. That may be the same tile as `cells`."""
    cdef pixel columns[2 * COLUMNS + 1]
    cdef const pixel* top
    cdef Py_ssize_t y, x, last = window - 1
    for y in range(n_rows):
        top = cells + 2 * y * stride
        for x in range(2 * n_columns + window - 2):
            columns[x] = _extreme(_extreme(top[x], top[stride + x], highest), top[last * stride + x], highest)
        for x in range(n_columns):
            out[y * COLUMNS + x] = _extreme(
                _extreme(columns[2 * x], columns[2 * x + 1], highest), columns[2 * x + last], highest
            )


cdef inline void _add_ranges(
    const pixel* low, const pixel* high, const uint8_t* whole, Py_ssize_t count, double* sums
) noexcept nogil:
    cdef double ranges[COLUMNS]
    cdef double totals[2][LANES]
    cdef unsigned int n_cells = count, total = 0, squares = 0
    cdef uint8_t gap
    cdef Py_ssize_t x, lane
    if whole != NULL:
        n_cells = 0
        for x in range(count):
            n_cells += whole[x]
    sums[COUNT] += n_cells
    if pixel is uint8_t and whole == NULL:
        for x in range(count):
            gap = high[x] - low[x]
            total += gap
            squares += gap * gap
        sums[TOTAL] += total
        sums[SQUARES] += squares
        return
    for x in range(count):
        ranges[x] = <double>high[x] - low[x]
    if whole != NULL:
        for x in range(count):
            ranges[x] *= whole[x]
    for x in range(count, (count + LANES - 1) & -LANES):
        ranges[x] = 0
    for lane in range(LANES):
        totals[0][lane] = totals[1][lane] = 0
    for x in range((count + LANES - 1) // LANES):
        for lane in range(LANES):
            totals[0][lane] += ranges[LANES * x + lane]
            totals[1][lane] += ranges[LANES * x + lane] * ranges[LANES * x + lane]
    sums[TOTAL] += (totals[0][0] + totals[0][1]) + (totals[0][2] + totals[0][3])
    sums[SQUARES] += (totals[1][0] + totals[1][1]) + (totals[1][2] + totals[1][3])


cdef void _sum_tile(
    const pixel* corner, const uint8_t* mask, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t n_columns,
    Py_ssize_t n_levels, double* sums,
) noexcept nogil:
    cdef pixel low[ROWS * COLUMNS]
    cdef pixel high[ROWS * COLUMNS]
    cdef uint8_t whole[ROWS * COLUMNS]
    cdef Py_ssize_t level, y, at
    _pool(corner, stride, 3, False, &low[0], n_rows, n_columns)
    _pool(corner, stride, 3, True, &high[0], n_rows, n_columns)
    if mask != NULL:
        _pool(mask, stride, 3, False, &whole[0], n_rows, n_columns)
    for level in range(n_levels):
        for y in range(n_rows):
            at = y * COLUMNS
            _add_ranges(
                &low[at], &high[at], NULL if mask == NULL else &whole[at], n_columns, sums + N_SUMS * level
            )
        n_rows, n_columns = n_rows // 2, n_columns // 2
        _pool(&low[0], COLUMNS, 2, False, &low[0], n_rows, n_columns)
        _pool(&high[0], COLUMNS, 2, True, &high[0], n_rows, n_columns)
        if mask != NULL:
            _pool(&whole[0], COLUMNS, 2, False, &whole[0], n_rows, n_columns)


def sum_ranges(const pixel[:, ::1] plane, const uint8_t[:, ::1] mask, double[:, :, ::1] sums, int n_threads):
    """Add up the ranges of the cells that lie wholly in the mask.

    Parameters
    ----------
    plane : (H, W), IN
    mask : (H, W) of 0 and 1, or None, IN
    sums : (ceil(H / 64), levels, N_SUMS) of zeros, INOUT
        For each strip, and sides 2, 4, ... up to 64 at most: the count, sum and sum of squares of the ranges.
    """
    cdef Py_ssize_t n_rows = (plane.shape[0] - 1) // 2, n_columns = (plane.shape[1] - 1) // 2, strip, part, y, x
    cdef bint masked = mask is not None
    for strip in prange((n_rows + ROWS - 1) // ROWS, nogil=True, num_threads=n_threads, schedule="static"):
        for part in range((n_columns + COLUMNS - 1) // COLUMNS):
            y, x = strip * ROWS, part * COLUMNS
            _sum_tile(
                &plane[2 * y, 2 * x], &mask[2 * y, 2 * x] if masked else NULL, plane.shape[1],
                min(ROWS, n_rows - y), min(COLUMNS, n_columns - x), sums.shape[1], &sums[strip, 0, 0],
            )
