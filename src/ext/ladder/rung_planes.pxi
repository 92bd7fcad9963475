# The planes of a rung: resampled from its source, masked, and smoothed into three coarser levels.
#
# A rung comes from the image, or from the rung an octave finer, whose place it then takes. It is the
# transpose of its source, so that both passes of the resampling run along rows; no statistic sees that.
# Reference: `rung`, and the start of `statistics`, in tests/reference/ladder.py.

cdef enum:
    OCTAVE = 4  # rungs
    TAPS = 8  # of the resampling
    TURNED_ROWS = 8  # rows that are transposed together
    BINOMIAL_TAPS = 7
    LEAST_COVERAGE_PERCENT = 97  # of a pixel's value that must come from inside the mask


cdef void mix_rows(
    const float* plane, Py_ssize_t width, const int* rows, const float* taps, float_out out
) noexcept nogil:
    """out = the sum over k of taps[k] * plane[rows[k]]."""
    cdef const float* line[TAPS]
    cdef Py_ssize_t k, x
    for k in range(TAPS):
        line[k] = plane + rows[k] * width
    for x in range(width):
        out[x] = (
            (taps[0] * line[0][x] + taps[1] * line[1][x]) + (taps[2] * line[2][x] + taps[3] * line[3][x])
        ) + ((taps[4] * line[4][x] + taps[5] * line[5][x]) + (taps[6] * line[6][x] + taps[7] * line[7][x]))


cdef void shrink_and_turn(Rung* rung, int plane, Py_ssize_t strip, float* lines) noexcept nogil:
    """Mix one strip of rows from the source, and write them as columns of `rung.work`."""
    cdef Py_ssize_t top = strip * TURNED_ROWS, length = rung.source_width, width = rung.width, x, y
    cdef Py_ssize_t count = min(<Py_ssize_t>TURNED_ROWS, width - top)
    cdef float_out out = rung.work + top
    for y in range(count):
        mix_rows(
            rung.source[plane], length, rung.rows + (top + y) * TAPS, rung.taps + (top + y) * TAPS, lines + y * length
        )
    if count == TURNED_ROWS:  # a constant length unrolls
        for x in range(length):
            for y in range(TURNED_ROWS):
                out[x * width + y] = lines[y * length + x]
    else:
        for x in range(length):
            for y in range(count):
                out[x * width + y] = lines[y * length + x]


cdef void shrink_row(Rung* rung, int plane, Py_ssize_t y, float* _) noexcept nogil:
    cdef Py_ssize_t first = (rung.width + y) * TAPS
    mix_rows(rung.work, rung.width, rung.rows + first, rung.taps + first, rung.plane[plane] + y * rung.width)


cdef void keep_row(Rung* rung, int _unused, Py_ssize_t y, float* _) noexcept nogil:
    """Write 1 where pixels count and 0 elsewhere, and their number to `rung.row_counts`."""
    cdef Py_ssize_t width = rung.width, x
    cdef float_out keep = rung.keep + y * width
    cdef const float* coverage
    cdef int count = 0
    memset(keep, 0, width * sizeof(float))
    if BORDER <= y < rung.height - BORDER:
        if rung.masked:
            coverage = rung.plane[1] + y * width
            for x in range(BORDER, width - BORDER):
                keep[x] = coverage[x] > <float>(LEAST_COVERAGE_PERCENT / 100.0)
                count += keep[x] != 0
        else:
            for x in range(BORDER, width - BORDER):
                keep[x] = 1
            count = width - 2 * BORDER
    rung.row_counts[y] = count


cdef inline void binomial(const float** taps, Py_ssize_t width, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = (
            ((taps[0][x] + taps[6][x]) + <float>6 * (taps[1][x] + taps[5][x]))
            + (<float>15 * (taps[2][x] + taps[4][x]) + <float>20 * taps[3][x])
        ) * <float>(1.0 / 64)


cdef void smooth_row(Rung* rung, int level, Py_ssize_t y, float* padded) noexcept nogil:
    """Row y of the next level: `level` under a binomial filter whose taps lie 2^level apart."""
    cdef Py_ssize_t width = rung.width, gap = 1 << level, reach = BINOMIAL_TAPS // 2 * gap, k
    cdef const float* taps[BINOMIAL_TAPS]
    cdef float* row = padded + reach
    for k in range(BINOMIAL_TAPS):
        taps[k] = rung.level[level] + mirror(y - reach + k * gap, rung.height) * width
    binomial(taps, width, row)
    for k in range(reach):  # a rung is always wider than this
        row[-1 - k] = row[k]
        row[width + k] = row[width - 1 - k]
    for k in range(BINOMIAL_TAPS):
        taps[k] = padded + k * gap
    binomial(taps, width, rung.level[level + 1] + y * width)


cdef void resample(Rung* rung) noexcept nogil:
    cdef int plane
    for plane in range(1 + rung.masked):
        for_each(shrink_and_turn, rung, plane, (rung.width + TURNED_ROWS - 1) // TURNED_ROWS)
        for_each(shrink_row, rung, plane, rung.height)


cdef Py_ssize_t select_pixels(Rung* rung) noexcept nogil:
    """Fill `rung.keep`, and return how many pixels count."""
    cdef Py_ssize_t y, count = 0
    for_each(keep_row, rung, 0, rung.height)
    for y in range(rung.height):
        count += rung.row_counts[y]
    return count


cdef void smooth(Rung* rung) noexcept nogil:
    cdef int level
    rung.level[0] = rung.plane[0]
    for level in range(LEVELS - 1):
        rung.level[level + 1] = rung.work + level * rung.height * rung.width
        for_each(smooth_row, rung, level, rung.height)
