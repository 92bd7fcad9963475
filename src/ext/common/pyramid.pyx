"""One step of a Gaussian pyramid: the (1, 2, 1) / 4 filter along both axes, at even rows and columns only.

The border is mirrored without repeating the edge pixel.
Reference: `halve` in tests/reference/car.py.
"""

from cython.parallel cimport prange
from libc.math cimport sqrt
from libc.stdint cimport uint8_t

from common cimport band_start, double_out
from lanes cimport dot, total
from source_rows cimport Source, load_inside, source_of, start_of


cdef inline Py_ssize_t _reflect(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    """Fold -1..size into 0..size-1."""
    if index < 0:
        return min(1, size - 1)
    return index if index < size else max(size - 2, 0)


cdef inline void _halve_row(
    double* above, const double* centre, const double* below, Py_ssize_t width, double_out out
) noexcept nogil:
    """Overwrites `above`, which has a spare cell at each end."""
    cdef double sixteenth = 0.0625  # 1 / 4 for each axis
    cdef Py_ssize_t x
    for x in range(width):
        above[x] = (above[x] + below[x]) + 2 * centre[x]
    (above - 1)[0] = above[_reflect(-1, width)]
    above[width] = above[_reflect(width, width)]
    for x in range((width + 1) // 2):
        out[x] = sixteenth * ((above[2 * x - 1] + above[2 * x + 1]) + 2 * above[2 * x])


cdef void _halve_rows(
    const Source* source, const uint8_t* mask, Py_ssize_t plane, double origin, const double* gains,
    Py_ssize_t first, Py_ssize_t stop, double* scratch, double* out, double* sums,
) noexcept nogil:
    cdef Py_ssize_t y, x, width = source.width, half = (width + 1) // 2
    cdef double* above = scratch + 1
    cdef double* centre = above + width + 2
    cdef double* below = centre + width + 2
    cdef double* row
    load_inside(source, mask, plane, _reflect(2 * first - 1, source.height), origin, above)
    for y in range(first, stop):
        row = out + y * half
        load_inside(source, mask, plane, 2 * y, origin, centre)
        load_inside(source, mask, plane, _reflect(2 * y + 1, source.height), origin, below)
        _halve_row(above, centre, below, width, row)
        if gains != NULL:
            for x in range(half):
                row[x] *= gains[y * half + x]
        sums[2 * y], sums[2 * y + 1] = total(row, half), dot(row, row, half)
        above, below = below, above


def halve(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const uint8_t[:, ::1] mask,
    const double[::1] origins, const double[:, ::1] gains, double[:, ::1] scratch,
    double[:, :, ::1] out, double[:, :, ::1] rows,
):
    """Halve each plane less its origin, with 0 outside the mask.

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    mask : (H, W) of 0 and 1, or None, IN
    origins : (C,), IN
    gains : (h, w) or None, IN
        Factors for the result, where h = ceil(H / 2) and w = ceil(W / 2).
    scratch : (threads, 3 * (W + 2)), SCRATCH
    out : (C, h, w), OUT
    rows : (C, h, 2), OUT
        Each new row's sum and sum of squares.
    """
    cdef Source source = source_of(planes, itemsize)
    cdef const uint8_t* inside = start_of(mask)
    cdef const double* factors = NULL
    cdef Py_ssize_t band, plane, height = out.shape[1]
    cdef int n_bands = scratch.shape[0]
    if gains is not None:
        factors = &gains[0, 0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for plane in range(out.shape[0]):
            _halve_rows(
                &source, inside, plane, origins[plane], factors, band_start(band, n_bands, height),
                band_start(band + 1, n_bands, height), &scratch[band, 0], &out[plane, 0, 0],
                &rows[plane, 0, 0],
            )


def moments(const double[:, :, ::1] rows, double count, double[:, ::1] out):
    """Write to `out`, (2, C), the mean and standard deviation of `count` pixels, from the `rows` of `halve`."""
    cdef Py_ssize_t plane, y
    cdef double mean, squares
    for plane in range(rows.shape[0]):
        mean = squares = 0
        for y in range(rows.shape[1]):
            mean += rows[plane, y, 0]
            squares += rows[plane, y, 1]
        mean /= count
        out[0, plane], out[1, plane] = mean, sqrt(max(squares / count - mean * mean, 0.0))
