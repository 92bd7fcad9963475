"""Haralick features of the window around every pixel, one offset and one row at a time.

The six moments are box sums: columns take one pair in and one out for each row, and a running sum slides
along them. Entropies and the sum of squares are sums of f(count) over a histogram, so each pair that enters
or leaves changes them by one step from a table. All sums are whole numbers, so nothing drifts, and a
window's value does not depend on where the sliding began.
Reference: `glcm` in tests/reference/glcm.py, on each window.
"""

from cython.parallel cimport prange
from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common cimport band_start, pixel
from haralick cimport (
    CLOSENESS, JOINT_BITS, MARGINAL_BITS, MINUS, MINUS_BITS, MINUS_SQUARED, PAIRS, PLUS, PLUS_BITS,
    PLUS_SQUARED, SQUARES, add_feature, quantise_row,
)

cdef enum:
    N_MOMENTS = 6
    N_HISTOGRAMS = 4  # in the order of their sums: joint, plus, minus, marginal

cdef enum:  # the parts of `Job.steps`, for each kind of cell
    PLAIN
    DIAGONAL
    DROPPED

cdef struct Step:  # what one more pair in a cell adds
    int64_t information, squares

# Fixed-point units that leave room for the sums of a 255x255 window.
cdef double CLOSENESS_UNIT = 2.0 ** 36
cdef double BIT = 2.0 ** 40
UNITS_PER_BIT = BIT

cdef struct Job:
    const uint16_t* first  # the two ends of the top left pair
    const uint16_t* second
    Py_ssize_t stride, width, box_height, box_width
    int levels
    bint fresh
    const Step* steps  # [part][capacity], by the cell's count so far
    const int64_t* totals  # n log2 n
    Py_ssize_t capacity


def quantise(
    const pixel[:, ::1] plane,  # IN
    const uint8_t[:, ::1] mask,  # IN: or None
    double low, double gain, int levels,  # see `quantise_row`
    uint16_t[:, ::1] padded,  # OUT: all but its margin
    int n_threads,
):
    cdef Py_ssize_t y, margin = (padded.shape[0] - plane.shape[0]) // 2
    cdef bint masked = mask is not None
    for y in prange(plane.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        quantise_row(
            &plane[y, 0], &mask[y, 0] if masked else NULL, &padded[y + margin, margin], plane.shape[1],
            low, gain, levels,
        )


cdef void _add_moments(const Job* job, Py_ssize_t y, int sign, double* columns) noexcept nogil:
    cdef const uint16_t* first = job.first + y * job.stride
    cdef const uint16_t* second = job.second + y * job.stride
    cdef Py_ssize_t x, stride = job.stride
    cdef int32_t a, b, levels = job.levels
    cdef double counted, plus, minus
    for x in range(job.width + job.box_width - 1):
        a, b = first[x], second[x]
        counted, plus, minus = sign * <int32_t>(max(a, b) < levels), a + b, max(a, b) - min(a, b)
        columns[PAIRS * stride + x] += counted
        columns[PLUS * stride + x] += counted * plus
        columns[PLUS_SQUARED * stride + x] += counted * plus * plus
        columns[MINUS * stride + x] += counted * minus
        columns[MINUS_SQUARED * stride + x] += counted * minus * minus
        columns[CLOSENESS * stride + x] += counted * floor(CLOSENESS_UNIT / (1 + minus * minus))


cdef void _slide_moments(const Job* job, const double* columns, double* sums, uint8_t* empty) noexcept nogil:
    cdef Py_ssize_t x, moment, width = job.width, stride = job.stride, last = job.box_width - 1
    cdef double running[N_MOMENTS]
    for moment in range(N_MOMENTS):
        running[moment] = 0
        for x in range(last):
            running[moment] += columns[moment * stride + x]
    for x in range(width):
        for moment in range(N_MOMENTS):
            running[moment] += columns[moment * stride + x + last]
            sums[moment * width + x] = running[moment]
            running[moment] -= columns[moment * stride + x]
    for x in range(width):
        sums[CLOSENESS * width + x] *= 1 / CLOSENESS_UNIT
    for x in range(width):
        if sums[PAIRS * width + x] == 0:
            sums[PAIRS * width + x], empty[x] = 1, 1


cdef inline Py_ssize_t _depth(const Job* job, int kind) noexcept nogil:
    return job.box_height * (2 if kind == MARGINAL_BITS else 1)


cdef void _store_cells(const Job* job, int kind, Py_ssize_t y, uint16_t* cells) noexcept nogil:
    """Put the histogram cells of row y's pairs in the columns' rings. Dropped pairs go to cell 0."""
    cdef const uint16_t* first = job.first + y * job.stride
    cdef const uint16_t* second = job.second + y * job.stride
    cdef Py_ssize_t x, depth = _depth(job, kind), height = job.box_height
    cdef int32_t low, high, counted, levels = job.levels
    cells += y % height
    for x in range(job.width + job.box_width - 1):
        low, high = min(first[x], second[x]), max(first[x], second[x])
        counted = high < levels
        if kind == JOINT_BITS:
            cells[x * depth] = counted * (1 + (high * (high + 1) >> 1) + low)
        elif kind == PLUS_BITS:
            cells[x * depth] = counted * (1 + high + low)
        elif kind == MINUS_BITS:
            cells[x * depth] = counted * (1 + high - low)
        else:
            cells[x * depth], cells[x * depth + height] = counted * (1 + low), counted * (1 + high)


cdef inline void _slide_histogram(
    const Job* job, int kind, bint joint, const uint16_t* cells, uint32_t* counts, double* sums
) noexcept nogil:
    """A cell's count is its place in `steps`, so each kind of cell starts in its own part of the table."""
    cdef Py_ssize_t x, index, width = job.width, depth = _depth(job, kind)
    cdef Py_ssize_t n_cells = 1 + (job.levels * (job.levels + 1) // 2 if joint else 2 * job.levels)
    cdef Py_ssize_t ends = 2 if joint or kind == MARGINAL_BITS else 1
    cdef const Step* steps = job.steps
    cdef const uint16_t* column
    cdef int64_t information = 0, squares = 0
    cdef size_t cell, count
    cdef double scale = 1 / (BIT * ends)
    memset(counts, 0, n_cells * sizeof(uint32_t))
    counts[0] = DROPPED * job.capacity
    if joint:
        for index in range(job.levels):
            counts[1 + index * (index + 3) // 2] = DIAGONAL * job.capacity  # the cell (index, index)
    for x in range(1 - job.box_width, width):
        column = cells + (x + job.box_width - 1) * depth
        for index in range(depth):
            cell = column[index]
            count = counts[cell]
            counts[cell] = count + 1
            information += steps[count].information
            if joint:
                squares += steps[count].squares
        if x < 0:
            continue
        count = <size_t><Py_ssize_t>sums[PAIRS * width + x] * ends
        sums[kind * width + x] = (job.totals[count] - (2 if joint else 1) * information) * scale
        if joint:
            sums[SQUARES * width + x] = squares
        column = cells + x * depth
        for index in range(depth):
            cell = column[index]
            count = counts[cell] - 1U
            counts[cell] = count
            information -= steps[count].information
            if joint:
                squares -= steps[count].squares


cdef void _band(
    const Job* job, Py_ssize_t start, Py_ssize_t stop, const uint8_t* wanted, const int32_t* features,
    Py_ssize_t n_features, double weight, double* columns, double* sums, uint16_t* cells,
    Py_ssize_t ring_size, uint32_t* counts, float* out, Py_ssize_t plane_size, uint8_t* empty,
) noexcept nogil:
    cdef Py_ssize_t y, top, index
    cdef float* row
    memset(columns, 0, N_MOMENTS * job.stride * sizeof(double))
    for y in range(start, stop + job.box_height - 1):
        _add_moments(job, y, 1, columns)
        for index in range(N_HISTOGRAMS):
            if wanted[index]:
                _store_cells(job, JOINT_BITS + index, y, cells + index * ring_size)
        top = y - job.box_height + 1
        if top < start:
            continue
        _slide_moments(job, columns, sums, empty + top * job.width)
        if wanted[0]:
            _slide_histogram(job, JOINT_BITS, True, cells, counts, sums)
        for index in range(1, N_HISTOGRAMS):
            if wanted[index]:
                _slide_histogram(job, JOINT_BITS + index, False, cells + index * ring_size, counts, sums)
        for index in range(n_features):
            row = out + index * plane_size + top * job.width
            if job.fresh:
                memset(row, 0, job.width * sizeof(float))
            add_feature(features[index], sums, job.width, weight, row)
        _add_moments(job, top, -1, columns)


def add_offset(
    const uint16_t[:, ::1] padded,  # IN: from `quantise`, with a margin of half a window
    int levels,
    Py_ssize_t down, Py_ssize_t right,  # the offset
    Py_ssize_t start, Py_ssize_t stop,  # the rows to fill
    bint fresh,  # clear them first
    const int32_t[::1] features,  # IN: numbered as in haralick.pxd
    const uint8_t[::1] wanted,  # IN: which of the N_HISTOGRAMS those need
    double weight,
    const int64_t[:, :, ::1] steps, const int64_t[::1] totals,  # IN: see `Job`
    double[:, :, ::1] moments,  # scratch: (n_threads, N_MOMENTS + N_SUMS, padded width)
    uint16_t[:, :, ::1] cells,  # scratch: (n_threads, N_HISTOGRAMS, 2 * window * padded width)
    uint32_t[:, ::1] counts,  # scratch: (n_threads, the cells of the largest histogram)
    float[:, :, ::1] out,  # INOUT: (n_features, H, W)
    uint8_t[:, ::1] empty,  # INOUT: (H, W), set where a window has no pair
):
    """Add one offset's features, times `weight`, to `out`."""
    cdef Py_ssize_t band, window = padded.shape[0] - out.shape[1] + 1
    cdef int n_bands = moments.shape[0]
    cdef Job job
    job.first, job.second = &padded[0, max(-right, 0)], &padded[down, max(right, 0)]
    job.stride, job.width, job.levels, job.fresh = padded.shape[1], out.shape[2], levels, fresh
    job.box_height, job.box_width = window - down, window - max(right, -right)
    job.steps, job.totals, job.capacity = <const Step*>&steps[0, 0, 0], &totals[0], steps.shape[1]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        _band(
            &job, start + band_start(band, n_bands, stop - start),
            start + band_start(band + 1, n_bands, stop - start), &wanted[0], &features[0], features.shape[0],
            weight, &moments[band, 0, 0], &moments[band, N_MOMENTS, 0], &cells[band, 0, 0], cells.shape[2],
            &counts[band, 0], &out[0, 0, 0], out.shape[1] * out.shape[2], &empty[0, 0],
        )
