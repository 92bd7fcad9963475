"""Co-occurrence counts of a whole image, and their Haralick features.

Each band of rows is quantised into a ring of the few rows that the offsets span. The ring's margins hold
the extra level that also marks masked pixels, so the counting loop has no tests. Four offsets are counted
in one pass, which keeps four independent increments in flight.
Reference: `matrix` and `haralick` in tests/reference/glcm.py.
"""

from cython.parallel cimport prange
from libc.math cimport log2
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common cimport band_start, pixel
from haralick cimport (
    CLOSENESS, JOINT_BITS, MARGINAL_BITS, MINUS, MINUS_BITS, MINUS_SQUARED, N_FEATURES, N_SUMS, PAIRS, PLUS,
    PLUS_BITS, PLUS_SQUARED, SQUARES, add_feature, quantise_row,
)
from inlining cimport not_inlined

cdef enum:
    MAX_LEVELS = 256


cdef inline void _count_row(
    const uint16_t* row, const uint16_t** others, int n_others, Py_ssize_t width, Py_ssize_t side,
    uint32_t* counts,
) noexcept nogil:
    cdef Py_ssize_t x, index, cells = side * side
    cdef uint32_t* line
    if n_others == 4:
        for x in range(width):
            line = counts + side * row[x]
            line[others[0][x]] += 1U
            (line + cells)[others[1][x]] += 1U
            (line + 2 * cells)[others[2][x]] += 1U
            (line + 3 * cells)[others[3][x]] += 1U
    else:
        for index in range(n_others):
            for x in range(width):
                counts[index * cells + side * row[x] + others[index][x]] += 1U


cdef not_inlined _count_band(
    const pixel* plane, const uint8_t* mask, Py_ssize_t height, Py_ssize_t width, Py_ssize_t start,
    Py_ssize_t stop, double low, double gain, int levels, const int32_t* offsets, Py_ssize_t n_offsets,
    uint16_t* ring, Py_ssize_t depth, Py_ssize_t stride, uint32_t* counts,
) noexcept nogil:
    cdef Py_ssize_t y, x, group, index, side = levels + 1
    cdef const uint16_t* others[4]
    cdef const int32_t* offset
    cdef uint16_t* rows = ring + (stride - width) // 2
    cdef int n_others
    for x in range(depth * stride):
        ring[x] = levels
    # Going upwards, the rows below the image are the ring's first filling.
    for y in range(min(stop + depth - 1, height) - 1, start - 1, -1):
        quantise_row(
            plane + y * width, mask + y * width if mask != NULL else NULL, rows + y % depth * stride, width,
            low, gain, levels,
        )
        if y >= stop:
            continue
        for group in range(0, n_offsets, 4):
            n_others = min(4, n_offsets - group)
            for index in range(n_others):
                offset = offsets + 2 * (group + index)
                others[index] = rows + (y + offset[0]) % depth * stride + offset[1]
            _count_row(rows + y % depth * stride, others, n_others, width, side, counts + group * side * side)


cdef inline double _bits(double count, double total) noexcept nogil:
    return count * log2(total / count) if count > 0 else 0


cdef void _matrix_sums(const uint32_t* counts, Py_ssize_t levels, double* sums) noexcept nogil:
    """The sums of haralick.pxd, for the matrix plus its transpose."""
    cdef double plus[2 * MAX_LEVELS]
    cdef double minus[MAX_LEVELS]
    cdef double marginal[MAX_LEVELS]
    cdef double pairs = 0, both, share
    cdef Py_ssize_t a, b, side = levels + 1
    memset(sums, 0, N_SUMS * sizeof(double))
    for a in range(levels):
        plus[a] = plus[levels + a] = minus[a] = marginal[a] = 0
        for b in range(levels):
            pairs += counts[a * side + b]
    for a in range(levels):
        for b in range(a + 1):
            both = <double>counts[a * side + b] + counts[b * side + a]
            if both > 0:
                share = 0.5 if a == b else 1  # a cell on the diagonal is its own mirror image
                plus[a + b] += share * both
                minus[a - b] += share * both
                marginal[a] += share * both
                marginal[b] += share * both
                sums[JOINT_BITS] += share * _bits(both, 2 * pairs)
                sums[SQUARES] += 2 * share * both * both
    sums[PAIRS] = pairs
    for a in range(2 * levels):
        sums[PLUS] += plus[a] * a
        sums[PLUS_SQUARED] += plus[a] * a * a
        sums[PLUS_BITS] += _bits(plus[a], pairs)
    for a in range(levels):
        sums[MINUS] += minus[a] * a
        sums[MINUS_SQUARED] += minus[a] * a * a
        sums[CLOSENESS] += minus[a] / (1 + a * a)
        sums[MINUS_BITS] += _bits(minus[a], pairs)
        sums[MARGINAL_BITS] += 0.5 * _bits(marginal[a], 2 * pairs)


def haralick(
    const pixel[:, ::1] plane,  # IN
    const uint8_t[:, ::1] mask,  # IN: or None
    double low, double gain,  # a pixel's level is (value - low) * gain, cut to a whole number and clipped
    const int32_t[:, ::1] offsets,  # IN: (n_offsets, 2), rows down and columns across; none points up
    uint16_t[:, :, ::1] rings,  # scratch: (n_threads, 1 + largest row offset, width + 2 * largest column offset)
    uint32_t[:, :, :, ::1] counts,  # scratch: (n_threads, n_offsets, levels + 1, levels + 1)
    double[:, ::1] out,  # OUT: (n_offsets, 13)
):
    """Write each offset's features. Returns the first offset without pairs, or -1."""
    cdef Py_ssize_t band, index, height = plane.shape[0], empty = -1
    cdef Py_ssize_t n_cells = counts.shape[1] * counts.shape[2] * counts.shape[3]
    cdef int n_bands = counts.shape[0], feature
    cdef uint32_t* totals = &counts[0, 0, 0, 0]
    cdef const uint8_t* inside = NULL
    cdef double sums[N_SUMS]
    if mask is not None:
        inside = &mask[0, 0]
    with nogil:
        for band in prange(n_bands, num_threads=n_bands, schedule="static"):
            memset(totals + band * n_cells, 0, n_cells * sizeof(uint32_t))
            _count_band(
                &plane[0, 0], inside, height, plane.shape[1], band_start(band, n_bands, height),
                band_start(band + 1, n_bands, height), low, gain, counts.shape[2] - 1, &offsets[0, 0],
                offsets.shape[0], &rings[band, 0, 0], rings.shape[1], rings.shape[2], totals + band * n_cells,
            )
        for band in range(1, n_bands):
            for index in range(n_cells):
                totals[index] += totals[band * n_cells + index]
        for index in range(counts.shape[1]):
            _matrix_sums(&counts[0, index, 0, 0], counts.shape[2] - 1, sums)
            if sums[PAIRS] == 0:
                empty = index
                break
            for feature in range(N_FEATURES):
                out[index, feature] = 0
                add_feature(feature, sums, 1, 1.0, &out[index, feature])
    return empty
