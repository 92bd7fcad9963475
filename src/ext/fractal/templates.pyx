"""Box counts of orientation templates, for square windows of side 3 to 17.

Gradient magnitudes are rounded to whole numbers and summed into one integral image for each of eight
directions. Those sums wrap round, but a window's sum is exact, and costs four reads at any size. Only the
18 integral rows that a window can reach are kept, for one tile of columns at a time.
Reference: `template_counts` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from class_boxes cimport BLOCK, STRIP_WIDTH, classes_out, count_strip
from common cimport band_start

cdef enum:
    DIRECTIONS = 8
    WINDOWS = 8  # and the largest window's radius
    LINE = STRIP_WIDTH + 2 * WINDOWS + 8  # one direction of an integral row: a zero, the columns, and padding
    ROW = DIRECTIONS * LINE
    RING = 2 * WINDOWS + 2  # integral rows that are kept
    STRIP = BLOCK * STRIP_WIDTH  # the class bits of one window size, for a row of blocks
    ALLOWANCE = 4  # keeps an exact eighth of the votes, and so a flat window, present after rounding

SCRATCH_WORDS = RING * ROW + WINDOWS * STRIP


cdef inline void _integrate_row(
    const float* row, Py_ssize_t stride, Py_ssize_t count, const uint32_t* previous, classes_out out
) noexcept nogil:
    cdef uint32_t magnitudes[LINE]
    cdef uint32_t directions[LINE]
    cdef uint32_t running[DIRECTIONS]
    cdef float across, up, tangent = 0.41421356  # of 22.5°
    cdef uint32_t level, upright, diagonal
    cdef Py_ssize_t x, d
    for x in range(count):
        across, up = row[x + 1] - row[x - 1], row[x - stride] - row[x + stride]
        magnitudes[x] = <int32_t>(sqrtf(across * across + up * up) + <float>0.5)
        # Directions go anticlockwise from the right in steps of 45°: 0 and 4 are level, 2 and 6 upright.
        level, upright = 4 * (across < 0), 2 + 4 * (up < 0)
        diagonal = 1 + 4 * (up < 0) + 2 * ((across < 0) ^ (up < 0))
        diagonal = upright if fabsf(across) < tangent * fabsf(up) else diagonal
        directions[x] = level if fabsf(up) < tangent * fabsf(across) else diagonal
    for d in range(DIRECTIONS):
        running[d] = 0
        for x in range(count):
            out[d * LINE + 1 + x] = magnitudes[x] if directions[x] == d else 0
    for x in range(1, count + 1):
        for d in range(DIRECTIONS):
            running[d] += out[d * LINE + x]
            out[d * LINE + x] = running[d]
    for d in range(DIRECTIONS):
        out[d * LINE] = 0
        for x in range(1, count + 1):
            out[d * LINE + x] += previous[d * LINE + x]


cdef inline uint32_t _along(const uint32_t* left, Py_ssize_t side, Py_ssize_t direction) noexcept nogil:
    return (left + side)[direction * LINE] - left[direction * LINE]


cdef inline void _classify_row(
    const uint32_t* above, const uint32_t* below, Py_ssize_t side, const uint32_t* classes, classes_out out,
    Py_ssize_t count,
) noexcept nogil:
    cdef int32_t sums[DIRECTIONS]
    cdef int32_t eighth
    cdef uint32_t code
    cdef Py_ssize_t x, d
    for x in range(count):
        eighth = 0
        for d in range(DIRECTIONS):
            sums[d] = <int32_t>(_along(below + x, side, d) - _along(above + x, side, d))
            eighth += sums[d]
        eighth = (eighth >> 3) - ALLOWANCE
        code = 0
        for d in range(DIRECTIONS):
            code |= (sums[d] >= eighth) << d
        out[x] = code
    for x in range(count):
        out[x] = classes[out[x]]


cdef void _count_tile(
    const float* corner, Py_ssize_t stride, Py_ssize_t n_strips, Py_ssize_t width, const uint8_t* blocks,
    Py_ssize_t blocks_stride, const uint32_t* classes, uint32_t* ring, int64_t* counts, Py_ssize_t counts_stride,
) noexcept nogil:
    """`corner` is the top left of the first pixel's largest window. Ring row n sums the first n rows."""
    cdef uint32_t* cells = ring + RING * ROW
    cdef Py_ssize_t n, y, radius, first
    memset(ring, 0, ROW * sizeof(uint32_t))
    for n in range(BLOCK * n_strips + 2 * WINDOWS):
        _integrate_row(
            corner + n * stride, stride, width + 2 * WINDOWS, ring + n % RING * ROW, ring + (n + 1) % RING * ROW
        )
        y = n - 2 * WINDOWS
        if y < 0:
            continue
        for radius in range(1, WINDOWS + 1):
            first = WINDOWS - radius
            _classify_row(
                ring + (y + first) % RING * ROW + first, ring + (n + 1 - first) % RING * ROW + first,
                2 * radius + 1, classes, cells + (radius - 1) * STRIP + y % BLOCK * width, width,
            )
            if y % BLOCK == BLOCK - 1:
                count_strip(
                    cells + (radius - 1) * STRIP, width, blocks + y // BLOCK * blocks_stride,
                    counts + (radius - 1) * counts_stride,
                )


def count_templates(
    const float[:, ::1] plane, Py_ssize_t top, Py_ssize_t left, const uint8_t[:, ::1] blocks,
    const uint32_t[::1] classes, uint32_t[:, ::1] scratch, int64_t[:, :, :, ::1] counts,
):
    """Count the boxes that each template occupies.

    Parameters
    ----------
    plane : IN
        It spans at most 2**22, so that sums fit, and extends WINDOWS + 1 pixels past the blocks.
    blocks : IN
        Which 8x8 blocks count, on a grid that starts at (top, left).
    classes : (256,), the class bit of each set of directions, IN
    scratch : (threads, SCRATCH_WORDS), SCRATCH
    counts : (threads, WINDOWS, BOX_SIZES, CLASSES), INOUT
    """
    cdef Py_ssize_t n_strips = blocks.shape[0], width = BLOCK * blocks.shape[1], band, strip, part, x
    cdef int n_bands = counts.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        strip = band_start(band, n_bands, n_strips)
        for part in range((width + STRIP_WIDTH - 1) // STRIP_WIDTH):
            x = part * STRIP_WIDTH
            _count_tile(
                &plane[top + BLOCK * strip - WINDOWS, left + x - WINDOWS], plane.shape[1],
                band_start(band + 1, n_bands, n_strips) - strip, min(STRIP_WIDTH, width - x),
                &blocks[0, 0] + strip * blocks.shape[1] + x // BLOCK, blocks.shape[1], &classes[0],
                &scratch[band, 0], &counts[band, 0, 0, 0], counts.shape[2] * counts.shape[3],
            )
