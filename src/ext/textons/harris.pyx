"""Harris corners of one scale-space level: 3x3 maxima of det μ − 0.05 (tr μ)², μ the second-moment matrix.

A slab of rows at a time, the three gradient products are formed, blurred and reduced to the cornerness, so
no whole plane of them exists.
Reference: `cornerness` in tests/reference/textons.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from common cimport band_start, float_out, uint8_out
from filter_rows cimport blur_row
from patches cimport Ellipse, vertex

cdef enum:
    SLAB = 64  # rows
    PARTS = 3  # xx, xy and yy


def scratch_length(Py_ssize_t width, Py_ssize_t radius):
    """The floats that one thread needs: each product on a slab and its margins, a row of each blurred, a padded row."""
    return PARTS * (SLAB + 2 * radius) * width + PARTS * width + (width + 2 * radius)


cdef inline void products(
    const float* above, const float* row, const float* below, Py_ssize_t width,
    float_out xx, float_out xy, float_out yy,
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float down
    xx[0], xx[width - 1] = row[1] - row[0], row[width - 1] - row[width - 2]
    for x in range(1, width - 1):
        xx[x] = row[x + 1] - row[x - 1]
    for x in range(width):
        down = below[x] - above[x]
        xy[x], yy[x] = xx[x] * down, down * down
        xx[x] *= xx[x]


cdef inline void harris_measure(
    const float* xx, const float* xy, const float* yy, Py_ssize_t width, float_out out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = xx[x] * yy[x] - xy[x] * xy[x] - <float>0.05 * (xx[x] + yy[x]) * (xx[x] + yy[x])


cdef inline void mark_row(
    const float* above, const float* row, const float* below, Py_ssize_t width, float floor, uint8_out marks
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float earlier, later
    for x in range(1, width - 1):
        earlier = max(max(above[x - 1], above[x]), max(above[x + 1], max(row[x - 1], floor)))
        later = max(max(below[x - 1], below[x]), max(below[x + 1], row[x + 1]))
        marks[x] = (row[x] > earlier) & (row[x] >= later)  # of equal neighbours, the first wins


cdef void measure_slab(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t first, Py_ssize_t end,
    const float* taps, Py_ssize_t radius, float* scratch, float* out,
) noexcept nogil:
    cdef Py_ssize_t top = max(0, first - radius), n_rows = min(height, end + radius) - top
    cdef Py_ssize_t area = n_rows * width, y, part
    cdef float* moments = scratch + PARTS * area
    cdef float* xx
    for y in range(top, top + n_rows):
        xx = scratch + (y - top) * width
        products(
            plane + max(y - 1, 0) * width, plane + y * width, plane + min(y + 1, height - 1) * width, width,
            xx, xx + area, xx + 2 * area,
        )
    for y in range(first, end):
        for part in range(PARTS):
            blur_row(
                scratch + part * area, n_rows, width, y - top, taps, radius, moments + PARTS * width,
                moments + part * width,
            )
        harris_measure(moments, moments + width, moments + 2 * width, width, out + y * width)


def cornerness(
    const float[:, ::1] plane,  # IN
    const float[::1] taps,  # IN: the window of μ, from its centre outwards
    float[:, ::1] scratch,  # (n_threads, scratch_length)
    float[:, ::1] out,  # OUT: as large as the plane
):
    """Gradients are differences across two pixels, and are not halved."""
    cdef Py_ssize_t height = plane.shape[0], n_slabs = (height + SLAB - 1) // SLAB, band, slab
    cdef int n_bands = scratch.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for slab in range(band_start(band, n_bands, n_slabs), band_start(band + 1, n_bands, n_slabs)):
            measure_slab(
                &plane[0, 0], height, plane.shape[1], slab * SLAB, min((slab + 1) * SLAB, height),
                &taps[0], taps.shape[0] - 1, &scratch[band, 0], &out[0, 0],
            )


def mark_peaks(
    const float[:, ::1] plane,  # IN: cornerness
    float floor,
    uint8_t[:, ::1] marks,  # OUT: all but its border
    int n_threads,
):
    """Mark the 3x3 maxima above `floor`."""
    cdef Py_ssize_t y
    for y in prange(1, plane.shape[0] - 1, nogil=True, num_threads=n_threads, schedule="static"):
        mark_row(&plane[y - 1, 0], &plane[y, 0], &plane[y + 1, 0], plane.shape[1], floor, &marks[y, 0])


def locate(
    const float[:, ::1] plane,  # IN: cornerness
    const Py_ssize_t[::1] peaks,  # IN: flat indices, none on the border
    double step,  # the image pixels to one of the plane's
    double sigma,
    double[:, ::1] circles,  # OUT: rows of `Ellipse`
):
    """A circle of scale `sigma` at the vertex of each peak."""
    cdef Py_ssize_t width = plane.shape[1], index
    cdef const float* peak
    with nogil:
        for index in range(peaks.shape[0]):
            peak = &plane[0, 0] + peaks[index]
            (<Ellipse*>&circles[index, 0])[0] = Ellipse(
                step * (peaks[index] // width + vertex((peak - width)[0], peak[0], peak[width])),
                step * (peaks[index] % width + vertex((peak - 1)[0], peak[0], peak[1])),
                sigma, sigma, 1, 0,
            )
