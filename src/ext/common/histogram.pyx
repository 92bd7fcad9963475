"""Histograms of planes over equal bins. Bytes are counted by value first, and binned afterwards.

Reference: `np.bincount` of the clipped bin numbers.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from common cimport band_start
from source_rows cimport Source, load_row, source_of, start_of

cdef enum:
    VALUES = 256  # of a byte
    PADDING = 16  # between tables, so that equal values do not share cache sets
    TABLES = 8  # neighbouring pixels are often equal, and one counter would make them wait for each other


cdef inline int32_t _bin(double position, double last) noexcept nogil:
    position = position if position > 0 else 0
    return <int32_t>(position if position < last else last)


cdef void _count_bytes(
    const uint8_t* values, const uint8_t* inside, Py_ssize_t start, Py_ssize_t stop,
    double origin, double gain, Py_ssize_t n_bins, int64_t* counts,
) noexcept nogil:
    cdef uint32_t tables[TABLES][VALUES + PADDING]
    cdef uint64_t word
    cdef Py_ssize_t x, k
    memset(tables, 0, sizeof(tables))
    while start + TABLES <= stop:
        if inside == NULL:
            memcpy(&word, values + start, TABLES)
            for k in range(TABLES):
                tables[k][(word >> 8 * k) & 255] += 1
        else:
            for k in range(TABLES):
                tables[k][values[start + k]] += inside[start + k]
        start += TABLES
    for x in range(start, stop):
        tables[0][values[x]] += 1 if inside == NULL else inside[x]
    for k in range(1, TABLES):
        for x in range(VALUES):
            tables[0][x] += tables[k][x]
    for x in range(VALUES):
        counts[_bin((x - origin) * gain, n_bins - 1)] += tables[0][x]


cdef void _count_band(
    const Source* source, const uint8_t* inside, Py_ssize_t plane, Py_ssize_t first, Py_ssize_t stop,
    double origin, double gain, double* row, Py_ssize_t n_bins, int64_t* counts,
) noexcept nogil:
    cdef Py_ssize_t y, x, width = source.width
    cdef const uint8_t* values = source.data + plane * source.height * width
    if source.itemsize == 1:
        _count_bytes(values, inside, first * width, stop * width, origin, gain, n_bins, counts)
        return
    for y in range(first, stop):
        load_row(source, plane, y, origin, gain, row)
        for x in range(width):
            counts[_bin(row[x], n_bins - 1)] += 1 if inside == NULL else inside[y * width + x]


def count(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const uint8_t[:, ::1] mask,
    double origin, double gain, double[:, ::1] scratch, int64_t[:, :, ::1] counts,
):
    """Add each pixel inside the mask to bin floor((value - origin) * gain), or to the nearer end bin.

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    mask : (H, W) of 0 and 1, or None, IN
    scratch : (threads, W), SCRATCH
    counts : (threads, C, bins), INOUT
        The caller adds up the threads.
    """
    cdef Source source = source_of(planes, itemsize)
    cdef const uint8_t* inside = start_of(mask)
    cdef Py_ssize_t band, plane
    cdef int n_bands = counts.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for plane in range(counts.shape[1]):
            _count_band(
                &source, inside, plane, band_start(band, n_bands, source.height),
                band_start(band + 1, n_bands, source.height), origin, gain, &scratch[band, 0],
                counts.shape[2], &counts[band, plane, 0],
            )
