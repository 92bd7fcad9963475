"""What the CAR kernels share: the model's size, bands of standardised rows, and runs of the support.

The support is (H, W) bytes: 1 where a pixel's whole neighbourhood exists, so 0 within REACH of the border.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

from common cimport real
from source_rows cimport Source, load_row

cdef enum:
    NEIGHBOURS = 14
    TERMS = 15  # the neighbours, then the pixel itself
    DIRECTIONS = 3
    REACH = 3
    MARGIN = 8  # columns of zeros on each side of a band's rows

cdef enum:  # a fitted model is its NEIGHBOURS coefficients γ, and then these
    NOISE = 14  # λ, the sum of squared residuals
    LOG_DETERMINANT = 15  # ln det Vz, where Vz is the neighbours' block of the statistics V
    LEVERAGE = 16  # Z' Vz⁻¹ Z, for a probe Z


cdef inline Py_ssize_t find(
    const uint8_t* row, int value, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """The first index in start..stop-1 that holds `value`, or else `stop`."""
    cdef const uint8_t* found = <const uint8_t*>memchr(row + start, value, stop - start)
    return stop if found == NULL else found - row


cdef inline void load_band(
    const Source* source, Py_ssize_t plane, Py_ssize_t first, Py_ssize_t stop,
    double origin, double gain, real* band, Py_ssize_t stride,
) noexcept nogil:
    """Load rows first..stop-1 and REACH more on each side. `band` points at row `first`, column 0."""
    cdef Py_ssize_t y, x
    cdef real* row
    for y in range(first - REACH, stop + REACH):
        row = band + (y - first) * stride
        load_row(source, plane, y, origin, gain, row)
        for x in range(MARGIN):
            row[x - MARGIN] = row[source.width + x] = 0
