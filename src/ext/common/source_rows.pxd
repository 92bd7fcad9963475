"""Rows of any gate dtype as floats, for kernels too large to compile once for each dtype.

Python passes `planes.view(np.uint8)` and the item size, which tells the four dtypes apart.
"""

from libc.stdint cimport uint8_t, uint16_t

from common cimport pixel, real


cdef struct Source:
    const uint8_t* data  # contiguous (C, height, width) pixels
    Py_ssize_t height
    Py_ssize_t width
    Py_ssize_t itemsize  # 1: uint8, 2: uint16, 4: float32, 8: float64


cdef inline Source source_of(const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize) noexcept nogil:
    cdef Source source
    source.data = &planes[0, 0, 0]
    source.height = planes.shape[1]
    source.width = planes.shape[2] // itemsize
    source.itemsize = itemsize
    return source


cdef inline const uint8_t* start_of(const uint8_t[:, ::1] mask) noexcept:
    """The mask's first byte, or NULL for None."""
    if mask is None:
        return NULL
    return &mask[0, 0]


cdef inline void _convert(
    const pixel* row, Py_ssize_t width, double origin, double gain, real* out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = <real>((row[x] - origin) * gain)


cdef inline void load_row(
    const Source* source, Py_ssize_t plane, Py_ssize_t y, double origin, double gain, real* out
) noexcept nogil:
    """Write (value - origin) * gain to `out`, for row `y` of a plane."""
    cdef const uint8_t* row = source.data + (plane * source.height + y) * source.width * source.itemsize
    if source.itemsize == 1:
        _convert(row, source.width, origin, gain, out)
    elif source.itemsize == 2:
        _convert(<const uint16_t*>row, source.width, origin, gain, out)
    elif source.itemsize == 4:
        _convert(<const float*>row, source.width, origin, gain, out)
    else:
        _convert(<const double*>row, source.width, origin, gain, out)


cdef inline void load_inside(
    const Source* source, const uint8_t* mask, Py_ssize_t plane, Py_ssize_t y, double origin, double* out
) noexcept nogil:
    """Write value - origin, and 0 outside the mask, which may be NULL."""
    cdef Py_ssize_t x, width = source.width
    load_row(source, plane, y, origin, 1.0, out)
    if mask != NULL:
        for x in range(width):
            out[x] *= mask[y * width + x]
