"""One level of Kingsbury's dual-tree complex wavelet transform, a row of coefficients at a time.

The first level filters without decimation, and later ones with the quarter-shift filters. Either way, each of
the three detail images is a grid of 2x2 blocks (a, b; c, d), one entry from each pair of trees, and a block
gives the coefficients ((a − d) + i(b + c))/√2 and ((a + d) + i(b − c))/√2 of two opposite orientations.
Reference: `dual_tree` in tests/reference/wavelets.py.
"""

from cython.parallel cimport prange
from libc.math cimport M_SQRT1_2, sqrtf

from band_sums cimport add_moments
from common cimport band_start, float_out, mirror
from wavelet_rows cimport weigh_rows

cdef enum:
    LOW_RADIUS = 6  # of the first level's two filters
    HIGH_RADIUS = 9
    SHIFT_TAPS = 14  # of the quarter-shift filters, which lie on every other sample
    SHIFT_LEAD = SHIFT_TAPS - 2  # output i draws on samples 4 i - SHIFT_LEAD to 4 i + SHIFT_TAPS + 1
    PHASES = 4  # samples to one output of each tree
    BANDS = 6
    REACH = 14  # of the longest filter past the end of a row
    MARGIN = 16  # REACH, in whole vectors

SCRATCH_ROWS = 10
SCRATCH_MARGIN = 2 * MARGIN

cdef struct Level:
    const float* plane
    Py_ssize_t height, width
    const float* taps  # [4][SHIFT_TAPS]: two low-pass filters, then two high-pass ones
    Py_ssize_t n_rows, n_columns  # of each band; the low-pass image has twice as many
    Py_ssize_t beyond[2][REACH]  # the columns that stand at and past each end of a padded row
    float* lowpass
    float* bands  # [BANDS][n_rows][n_columns][real, imaginary], or NULL
    double* sums  # [n_rows][BANDS][Σ magnitude, Σ square], used where there are no bands


cdef inline Py_ssize_t source(Py_ssize_t index, Py_ssize_t size, Py_ssize_t padded) noexcept nogil:
    """Where an index lands, once the end lines are repeated up to `padded` and that is mirrored."""
    return min(max(mirror(index, padded) - (padded - size) // 2, 0), size - 1)


cdef inline void extend(const Level* level, float* row, Py_ssize_t padded) noexcept nogil:
    """Complete both ends of a row whose values start at (padded − width) // 2."""
    cdef const float* values = row + (padded - level.width) // 2
    cdef Py_ssize_t k
    for k in range(REACH):
        row[-k], row[padded - 1 + k] = values[level.beyond[0][k]], values[level.beyond[1][k]]


cdef inline void emit(
    const Level* level, Py_ssize_t y, int first,
    const float* a, const float* b, const float* c, const float* d, Py_ssize_t step, float_out magnitudes,
) noexcept nogil:
    """Store or sum row `y` of a band and of its opposite. The blocks' entries lie `step` apart."""
    cdef Py_ssize_t count = level.n_columns, second = BANDS - 1 - first, x, at
    cdef float scale = <float>M_SQRT1_2, real, imaginary
    cdef float* one
    cdef float* two
    if level.bands:
        one = level.bands + 2 * count * (first * level.n_rows + y)
        two = level.bands + 2 * count * (second * level.n_rows + y)
        for x in range(count):
            at = step * x
            one[2 * x], one[2 * x + 1] = scale * (a[at] - d[at]), scale * (b[at] + c[at])
            two[2 * x], two[2 * x + 1] = scale * (a[at] + d[at]), scale * (b[at] - c[at])
        return
    for x in range(count):
        at = step * x
        real, imaginary = a[at] - d[at], b[at] + c[at]
        magnitudes[x] = scale * sqrtf(real * real + imaginary * imaginary)
        real, imaginary = a[at] + d[at], b[at] - c[at]
        magnitudes[count + x] = scale * sqrtf(real * real + imaginary * imaginary)
    add_moments(magnitudes, magnitudes, count, level.sums + 2 * (BANDS * y + first))
    add_moments(magnitudes + count, magnitudes + count, count, level.sums + 2 * (BANDS * y + second))


cdef inline void split(
    const float** rows, const float* taps, float_out low, float_out high, Py_ssize_t width
) noexcept nogil:
    """The two symmetric filters of the first level, across the rows around `rows[0]`."""
    cdef float pair, smooth, detail
    cdef Py_ssize_t x
    cdef int k
    for x in range(width):
        smooth, detail = taps[0] * rows[0][x], taps[2 * SHIFT_TAPS] * rows[0][x]
        for k in range(1, HIGH_RADIUS + 1):
            if k != HIGH_RADIUS - 1:  # both filters have a zero tap next to their last
                pair = rows[-k][x] + rows[k][x]
                detail += taps[2 * SHIFT_TAPS + k] * pair
                if k <= LOW_RADIUS and k != LOW_RADIUS - 1:
                    smooth += taps[k] * pair
        low[x], high[x] = smooth, detail


cdef void first_row(const Level* level, Py_ssize_t y, float* scratch, Py_ssize_t pitch) noexcept nogil:
    cdef const float* rows[2 * HIGH_RADIUS + 1]
    cdef Py_ssize_t width = 2 * level.n_columns, line, half, k
    cdef float* down = scratch + MARGIN  # low, then high
    cdef float* details = scratch + 2 * pitch  # [low-high, high-low, high-high][line][width]
    cdef float* out
    for line in range(2):
        for k in range(2 * HIGH_RADIUS + 1):
            rows[k] = level.plane + level.width * source(2 * y + line + k - HIGH_RADIUS, level.height, 2 * level.n_rows)
        split(&rows[HIGH_RADIUS], level.taps, down, down + pitch, level.width)
        for half in range(2):
            extend(level, down + half * pitch, width)
            for k in range(2 * HIGH_RADIUS + 1):
                rows[k] = down + half * pitch + k - HIGH_RADIUS
            out = details + (2 + line) * width if half else level.lowpass + (2 * y + line) * width
            split(&rows[HIGH_RADIUS], level.taps, out, details + (4 * half + line) * width, width)
    for k in range(3):
        out = details + 2 * k * width
        emit(level, y, first_band(k), out, out + 1, out + width, out + width + 1, 2, scratch)


cdef inline int first_band(Py_ssize_t detail) noexcept nogil:
    """The band of the details that are high-pass along the row (0), down the column (1), or both (2)."""
    return (detail + 2) % 3


cdef void shift_filters(
    const float** even, const float** odd, const float* taps, float* out, Py_ssize_t apart, Py_ssize_t width
) noexcept nogil:
    """Both trees' low-pass lines and then their high-pass lines, `apart` from each other."""
    weigh_rows(even, taps, SHIFT_TAPS, out, width)
    weigh_rows(odd, taps + SHIFT_TAPS, SHIFT_TAPS, out + apart, width)
    weigh_rows(odd, taps + 2 * SHIFT_TAPS, SHIFT_TAPS, out + 2 * apart, width)
    weigh_rows(even, taps + 3 * SHIFT_TAPS, SHIFT_TAPS, out + 3 * apart, width)


cdef void later_row(const Level* level, Py_ssize_t y, float* scratch, Py_ssize_t pitch) noexcept nogil:
    cdef const float* even[SHIFT_TAPS]
    cdef const float* odd[SHIFT_TAPS]
    cdef Py_ssize_t count = level.n_columns, padded = PHASES * count, phase_length = count + 2 * SHIFT_LEAD // PHASES
    cdef Py_ssize_t line, at, k, x
    cdef float* down = scratch + MARGIN
    cdef float* blocks = scratch + 4 * pitch  # [4 lines down][4 lines along][count]: see `shift_filters`
    cdef float_out phases = blocks + 16 * count
    cdef float* row
    for k in range(SHIFT_TAPS):
        at = PHASES * y + SHIFT_TAPS - 2 * k
        even[k] = level.plane + level.width * source(at, level.height, PHASES * level.n_rows)
        odd[k] = level.plane + level.width * source(at + 1, level.height, PHASES * level.n_rows)
    shift_filters(even, odd, level.taps, down + (padded - level.width) // 2, pitch, level.width)
    # Sorted by column modulo 4, a line is filtered along its length like rows are down the columns.
    for k in range(SHIFT_TAPS):
        at = SHIFT_LEAD + SHIFT_TAPS - 2 * k
        even[k] = phases + at % PHASES * phase_length + at // PHASES
        odd[k] = even[k] + phase_length
    for line in range(4):
        row = down + line * pitch
        extend(level, row, padded)
        for x in range(phase_length):
            for k in range(PHASES):
                phases[k * phase_length + x] = row[PHASES * x + k - SHIFT_LEAD]
        shift_filters(even, odd, level.taps, blocks + 4 * line * count, count, count)
    for line in range(2):
        row = level.lowpass + (2 * y + line) * 2 * count
        for x in range(count):
            row[2 * x], row[2 * x + 1] = blocks[4 * line * count + x], blocks[(4 * line + 1) * count + x]
    for k in range(3):
        line, at = 0 if k == 0 else 2, 0 if k == 1 else 2  # the high-pass lines start at 2
        row = blocks + (4 * line + at) * count
        emit(level, y, first_band(k), row, row + count, row + 4 * count, row + 5 * count, 1, scratch)


def analyse(
    const float[:, ::1] plane,  # IN: the image, or the last level's low-pass image
    bint first,
    const float[:, ::1] taps,  # IN: see `Level`
    float[:, ::1] lowpass,  # OUT: (2 rows, 2 columns), for bands of rows x columns
    float[:, :, ::1] bands,  # OUT: (6, rows, 2 columns), or None
    double[:, :, ::1] sums,  # INOUT: (rows, 6, 2), if `bands` is None
    float[:, :, ::1] scratch,  # (n_threads, SCRATCH_ROWS, 4 columns + SCRATCH_MARGIN)
    Py_ssize_t start, Py_ssize_t stop,
):
    """Rows start..stop of the six `bands`, or else of their magnitudes' `sums`, and their low-pass rows."""
    cdef Level level
    level.plane, level.height, level.width, level.taps = &plane[0, 0], plane.shape[0], plane.shape[1], &taps[0, 0]
    level.lowpass, level.n_rows, level.n_columns = &lowpass[0, 0], lowpass.shape[0] // 2, lowpass.shape[1] // 2
    level.bands, level.sums = NULL, NULL
    cdef int n_bands = scratch.shape[0]
    cdef Py_ssize_t padded = (2 if first else PHASES) * level.n_columns, count = stop - start, band, y, k
    for k in range(REACH):
        level.beyond[0][k] = source(-k, level.width, padded)
        level.beyond[1][k] = source(padded - 1 + k, level.width, padded)
    if bands is None:
        level.sums = &sums[0, 0, 0]
    else:
        level.bands = &bands[0, 0, 0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for y in range(start + band_start(band, n_bands, count), start + band_start(band + 1, n_bands, count)):
            if first:
                first_row(&level, y, &scratch[band, 0, 0], scratch.shape[2])
            else:
                later_row(&level, y, &scratch[band, 0, 0], scratch.shape[2])
