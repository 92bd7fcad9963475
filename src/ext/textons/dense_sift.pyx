"""SIFT descriptors on a grid.

The grid is cut into strips narrow enough for the cache. Down a strip, each pixel row is binned once, into a
ring that holds one window's height; each grid row is pooled down the ring, then across.
Reference: `sift` in tests/reference/textons.py.
"""

from cython.parallel cimport prange, threadid

from common cimport band_start, cache_line
from sift_cells cimport BINS, CELLS, LENGTH, bin_gradients, pool_across, pool_down

cdef enum:
    STRIP_PIXELS = 192
    LINE = 16  # floats in a cache line


cdef inline Py_ssize_t window_side(Py_ssize_t cell) noexcept nogil:
    """The pixels that a descriptor pools, along each side."""
    return (CELLS + 1) * cell - 1


cdef inline Py_ssize_t strip_columns(Py_ssize_t step) noexcept nogil:
    return max(1, STRIP_PIXELS // step)


def scratch_length(Py_ssize_t cell, Py_ssize_t step):
    """The floats that one thread needs: the ring, then the rows of cells pooled from it."""
    cdef Py_ssize_t side = window_side(cell)
    return ((strip_columns(step) - 1) * step + side) * BINS * (side + CELLS) + LINE


cdef void describe_strip(
    const float* corner, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t n_columns, Py_ssize_t step,
    const float* weights, Py_ssize_t cell, float* ring, float* out, Py_ssize_t out_stride,
) noexcept nogil:
    cdef Py_ssize_t side = window_side(cell), count = (n_columns - 1) * step + side, length = count * BINS
    cdef Py_ssize_t row, column, y, binned = 0
    cdef float* pooled = ring + side * length
    for row in range(n_rows):
        for y in range(max(binned, row * step), row * step + side):
            bin_gradients(corner + (y + 1) * stride + 1, stride, count, ring + y % side * length)
        binned = row * step + side
        pool_down(ring, row * step, side, length, weights, cell, pooled)
        for column in range(n_columns):
            pool_across(
                pooled + column * step * BINS, length, weights, cell, out + row * out_stride + column * LENGTH
            )


def describe(
    const float[:, ::1] plane,  # IN
    Py_ssize_t top, Py_ssize_t left, Py_ssize_t step,
    const float[:, ::1] weights,  # IN: see sift_cells.pxd
    float[:, ::1] scratch,  # (n_threads, scratch_length)
    float[:, :, ::1] out,  # OUT: (rows, columns, 128)
):
    """Fill `out[i, j]` from the window whose corner is (top + i * step, left + j * step)."""
    cdef Py_ssize_t n_rows = out.shape[0], n_columns = out.shape[1], cell = (weights.shape[1] + 1) // 2
    cdef Py_ssize_t widest = strip_columns(step), n_strips = (n_columns + widest - 1) // widest
    cdef Py_ssize_t task, first, end, start
    cdef int n_threads = scratch.shape[0]
    # Bands bin the rows between them twice, so they are only for grids with too few strips to share.
    cdef Py_ssize_t n_bands = 1 if n_strips >= 4 * n_threads else min(n_threads, n_rows)
    for task in prange(n_strips * n_bands, nogil=True, num_threads=n_threads, schedule="dynamic"):
        first = band_start(task % n_bands, n_bands, n_rows)
        end = band_start(task % n_bands + 1, n_bands, n_rows)
        start = task // n_bands * widest
        describe_strip(
            &plane[top + first * step, left + start * step], plane.shape[1], end - first,
            min(widest, n_columns - start), step, &weights[0, 0], cell,
            <float*>cache_line(&scratch[threadid(), 0]), &out[first, start, 0], n_columns * LENGTH,
        )
