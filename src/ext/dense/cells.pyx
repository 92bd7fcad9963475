"""Sums on a grid of cells: of planes over each cell, and of cells over regions.

Each sum runs in one fixed order, with no running totals to subtract, so nothing cancels and threads change no
bits. Reference: the NumPy slices in tests/test_dense.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t
from libc.string cimport memset

from common cimport band_start, double_out, float_out


cdef inline void sum_rows(
    const float* rows, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t width, float_out out
) noexcept nogil:
    cdef Py_ssize_t x, y
    memset(out, 0, width * sizeof(float))
    for y in range(0, n_rows - 1, 2):
        for x in range(width):
            out[x] += rows[y * stride + x] + rows[(y + 1) * stride + x]
    for x in range(width if n_rows % 2 else 0):
        out[x] += rows[(n_rows - 1) * stride + x]


cdef inline void sum_masked_rows(
    const float* rows, const uint8_t* mask, Py_ssize_t n_rows, Py_ssize_t width, float_out out
) noexcept nogil:
    cdef Py_ssize_t x, y
    cdef float value
    memset(out, 0, width * sizeof(float))
    for y in range(n_rows):
        for x in range(width):
            value = rows[y * width + x]
            out[x] += value if mask[y * width + x] else <float>0


cdef inline float total(const float* values, Py_ssize_t n) noexcept nogil:
    cdef float found = 0
    cdef Py_ssize_t x
    for x in range(n):
        found += values[x]
    return found


def plane_sums(
    const float[:, :, ::1] planes,  # IN: (n_planes, height, width)
    const uint8_t[:, ::1] mask,  # IN: (height, width), or None
    const Py_ssize_t[::1] row_edges, const Py_ssize_t[::1] column_edges,  # IN: strictly ascending
    float[:, ::1] lines,  # scratch: (n_threads, width)
    float[:, :, ::1] out,  # OUT: (rows, columns, n_planes)
):
    cdef Py_ssize_t width = planes.shape[2], n_rows = out.shape[0], part, row, column, plane, top, left
    cdef int n_threads = lines.shape[0]
    cdef bint masked = mask is not None
    for part in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
        for row in range(band_start(part, n_threads, n_rows), band_start(part + 1, n_threads, n_rows)):
            top = row_edges[row]
            for plane in range(planes.shape[0]):
                if masked:
                    sum_masked_rows(
                        &planes[plane, top, 0], &mask[top, 0], row_edges[row + 1] - top, width, &lines[part, 0]
                    )
                else:
                    sum_rows(&planes[plane, top, 0], row_edges[row + 1] - top, width, width, &lines[part, 0])
                for column in range(out.shape[1]):
                    left = column_edges[column]
                    out[row, column, plane] = total(&lines[part, left], column_edges[column + 1] - left)


cdef inline void add_scaled(const float* values, double weight, Py_ssize_t n, double_out out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        out[k] += weight * values[k]


def add_regions(
    const float[:, :, ::1] cells,  # IN: (n_grids, n_cells, n)
    const double[:, ::1] weights,  # IN: (n_regions, n_cells)
    double[:, :, ::1] out,  # INOUT: (n_regions, n_grids, n)
    int n_threads,
):
    cdef Py_ssize_t grid, cell, region
    for grid in prange(cells.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        for cell in range(cells.shape[1]):
            for region in range(weights.shape[0]):
                if weights[region, cell]:
                    add_scaled(&cells[grid, cell, 0], weights[region, cell], cells.shape[2], &out[region, grid, 0])
