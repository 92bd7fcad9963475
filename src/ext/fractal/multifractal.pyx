"""The multifractal spectrum's two ends: its measures of a blurred image, and box counts of level sets.

Reference: `measures` and `multifractal` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int64_t, uint8_t, uint32_t

from class_boxes cimport BLOCK, STRIP_WIDTH, count_strip
from common cimport band_start, float_out

cdef enum:
    INTENSITY = 0
    GRADIENT = 1
    LAPLACIAN = 2


cdef inline void _measure_row(
    int kind, const float* row, Py_ssize_t stride, float floor, float_out out, Py_ssize_t count
) noexcept nogil:
    cdef const float* above = row - stride
    cdef const float* below = row + stride
    cdef float across, down, falling, rising
    cdef Py_ssize_t x
    if kind == INTENSITY:
        for x in range(count):
            out[x] = floor + row[x]
    elif kind == GRADIENT:  # the root of the summed squares of four derivatives, over steps of 2 and 2 √2
        for x in range(count):
            across, down = row[x + 1] - row[x - 1], below[x] - above[x]
            falling, rising = below[x + 1] - above[x - 1], below[x - 1] - above[x + 1]
            out[x] = floor + sqrtf(
                <float>0.25 * (across * across + down * down) + <float>0.125 * (falling * falling + rising * rising)
            )
    elif kind == LAPLACIAN:
        for x in range(count):
            out[x] = floor + fabsf((row[x - 1] + row[x + 1]) + (above[x] + below[x]) - <float>4 * row[x])


def measure(const float[:, ::1] blurred, int kind, float floor, float[:, ::1] out, int n_threads):
    """Write `floor` plus a measure.

    Parameters
    ----------
    blurred : (H, W), IN
    kind : INTENSITY, GRADIENT or LAPLACIAN
    out : (H - 2, W - 2), OUT
    """
    cdef Py_ssize_t y
    for y in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        _measure_row(kind, &blurred[y + 1, 1], blurred.shape[1], floor, &out[y, 0], out.shape[1])


cdef void _count_levels(
    const float* values, Py_ssize_t stride, Py_ssize_t width, float low, float gain, int n_levels,
    const uint8_t* blocks, int64_t* counts,
) noexcept nogil:
    cdef uint32_t cells[BLOCK * STRIP_WIDTH]
    cdef float level, highest = n_levels - 1
    cdef Py_ssize_t y, x
    for y in range(BLOCK):
        for x in range(width):
            level = (values[y * stride + x] - low) * gain
            level = level if level > 0 else <float>0
            cells[y * width + x] = 1U << <int>(level if level < highest else highest)
    count_strip(cells, width, blocks, counts)


def count_level_sets(
    const float[:, ::1] values, Py_ssize_t top, Py_ssize_t left, const uint8_t[:, ::1] blocks,
    float low, float step, int n_levels, int64_t[:, :, ::1] counts,
):
    """Count the boxes that each level occupies. Level k is from low + k * step; the end ones are open.

    Parameters
    ----------
    values : (H, W), IN
    blocks : IN
        Which 8x8 blocks count, on a grid that starts at (top, left).
    counts : (threads, BOX_SIZES, CLASSES), INOUT
    """
    cdef Py_ssize_t n_strips = blocks.shape[0], width = BLOCK * blocks.shape[1], band, strip, part, x
    cdef int n_bands = counts.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
            for part in range((width + STRIP_WIDTH - 1) // STRIP_WIDTH):
                x = part * STRIP_WIDTH
                _count_levels(
                    &values[top + BLOCK * strip, left + x], values.shape[1], min(STRIP_WIDTH, width - x),
                    low, 1 / step, n_levels, &blocks[strip, x // BLOCK], &counts[band, 0, 0],
                )
