"""The histogram of codes in the window around every pixel, in time that does not depend on the window.

Each column keeps the histogram of its part of the window, taking one code in and one out for each row.
Along a row, the window's histogram gains one column and loses one.
Reference: `lbp` on each window, in tests/maps/test_lbp_histograms.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from common cimport band_start, float_out


cdef inline void _add_row(
    const uint32_t* codes, Py_ssize_t width, int change, uint8_t* columns, Py_ssize_t cells
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        columns[x * cells + codes[x]] += change


cdef inline void _step(
    const uint8_t* entering, const uint8_t* leaving, int32_t* running, float total, float_out out,
    Py_ssize_t n_bins,
) noexcept nogil:
    cdef Py_ssize_t index
    cdef int32_t count
    cdef float scale = 1 / total
    for index in range(n_bins):
        count = running[index] + entering[index]
        out[index] = count * scale
        running[index] = count - leaving[index]


cdef void _slide(
    const uint8_t* columns, Py_ssize_t width, Py_ssize_t window, Py_ssize_t n_bins, int32_t* running,
    float* out, Py_ssize_t out_stride,
) noexcept nogil:
    cdef Py_ssize_t x, index, cells = n_bins + 1
    cdef const uint8_t* entering
    cdef int32_t counted
    memset(running, 0, cells * sizeof(int32_t))
    for x in range(window - 1):
        for index in range(cells):
            running[index] += columns[x * cells + index]
    counted = window * window - running[n_bins]
    for x in range(width):
        entering = columns + (x + window - 1) * cells
        counted -= entering[n_bins]
        _step(entering, columns + x * cells, running, max(counted, 1), out + x * out_stride, n_bins)
        counted += columns[x * cells + n_bins]


def histograms(
    const uint32_t[:, ::1] padded,  # IN: codes, with a margin for a window of at most 255; `bins` is not counted
    Py_ssize_t start, Py_ssize_t stop,
    uint8_t[:, :, ::1] columns,  # scratch: (n_threads, padded width, bins + 1)
    int32_t[:, ::1] running,  # scratch: (n_threads, at least bins + 1)
    float[:, :, :, ::1] out,  # OUT: (H, W, channels, bins)
    Py_ssize_t channel,
):
    """Write unit-sum histograms to rows start..stop of a channel. A window with nothing to count gives zeros."""
    cdef Py_ssize_t band, first, y, top, n_bins = out.shape[3], stride = padded.shape[1]
    cdef Py_ssize_t window = stride - out.shape[1] + 1
    cdef int n_bands = columns.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        first = start + band_start(band, n_bands, stop - start)
        memset(&columns[band, 0, 0], 0, stride * (n_bins + 1))
        for y in range(first, start + band_start(band + 1, n_bands, stop - start) + window - 1):
            _add_row(&padded[y, 0], stride, 1, &columns[band, 0, 0], n_bins + 1)
            top = y - window + 1
            if top >= first:
                _slide(
                    &columns[band, 0, 0], out.shape[1], window, n_bins, &running[band, 0],
                    &out[top, 0, channel, 0], out.shape[2] * n_bins,
                )
                _add_row(&padded[top, 0], stride, -1, &columns[band, 0, 0], n_bins + 1)
