"""The distance between ladders: the best weighted mean cosine over shifts, then a factor for colour.

A prepared ladder is its rungs' codes in 16-bit fixed point, each as long as the rung's weight, end to end.
The cosines of one shift therefore sum in a single exact dot product.
"""

from cython.parallel cimport prange
from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int16_t, int32_t

cdef enum:
    CODE = 48
    COLOUR = 5  # the hue's strength, or 0 without colour; two of tint, two of hue
    MAX_SHIFT = 8
    FEWEST_RUNGS = 3  # that a shift must overlap, if both ladders have as many
    UNIT = 30000  # the length of a whole ladder, so that dot products fit 32 bits
    TILE = 64  # references that stay in cache for all queries

SHIFTS = 2 * MAX_SHIFT + 1


cdef inline float squared_length(const float* code) noexcept nogil:
    cdef float sums[8]
    cdef int k
    for k in range(8):
        sums[k] = (
            (code[k] * code[k] + code[8 + k] * code[8 + k])
            + (code[16 + k] * code[16 + k] + code[24 + k] * code[24 + k])
        ) + (code[32 + k] * code[32 + k] + code[40 + k] * code[40 + k])
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline int32_t dot(const int16_t* a, const int16_t* b, Py_ssize_t n) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t k
    for k in range(n):
        total += <int32_t>a[k] * b[k]
    return total


cdef inline void whiten(const double* code, const float* matrix, float* out) noexcept nogil:
    cdef float sums[CODE]
    cdef float value
    cdef int i, k
    for k in range(CODE):
        sums[k] = 0
    for i in range(CODE):
        value = <float>code[i]
        for k in range(CODE):
            sums[k] += value * matrix[i * CODE + k]
    for k in range(CODE):
        out[k] = sums[k]


cdef void prepare_row(
    const double* rungs, Py_ssize_t n_rungs, const float* whitening, int16_t* codes, double* weights
) noexcept nogil:
    cdef float code[CODE]
    cdef const double* rung
    cdef double total = 0
    cdef float size, gain
    cdef Py_ssize_t index, k
    for index in range(n_rungs):
        total += rungs[index * (CODE + 1)] ** 2
    for index in range(n_rungs):
        rung, size = rungs + index * (CODE + 1), 0
        if rung[0] > 0:
            if whitening:
                whiten(rung + 1, whitening, code)
            else:
                for k in range(CODE):
                    code[k] = <float>rung[1 + k]
            size = sqrtf(squared_length(code))
        if <float>1e-15 < size < <float>1e15 and total > 0:
            gain = <float>(rung[0] / sqrt(total) * UNIT) / size
            for k in range(CODE):
                codes[k] = <int16_t>(<int32_t>(code[k] * gain + <float>32768.5) - 32768)
        else:
            for k in range(CODE):
                codes[k] = 0
        weights[index] = sqrt(dot(codes, codes, CODE))
        codes += CODE


def prepare(
    const double[:, ::1] rows, const float[:, ::1] whitening, int16_t[:, :] codes, double[:, :] weights,
    int n_threads,
):
    """Turn feature rows into codes and weights, whose rows are contiguous. `whitening` may be None."""
    cdef const float* matrix = NULL
    cdef Py_ssize_t i
    if whitening is not None:
        matrix = &whitening[0, 0]
    for i in prange(rows.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        prepare_row(&rows[i, COLOUR], weights.shape[1], matrix, &codes[i, 0], &weights[i, 0])


cdef inline Py_ssize_t count_rungs(const double* weights, Py_ssize_t n) noexcept nogil:
    while n and weights[n - 1] == 0:
        n -= 1
    return n


cdef inline void mismatches(
    const int16_t* query, const double* query_weights, const int16_t* reference,
    const double* reference_weights, Py_ssize_t n_rungs, double* out,
) noexcept nogil:
    """One less the mean cosine, for each shift from -MAX_SHIFT up; 2 where too few rungs overlap."""
    cdef Py_ssize_t n_query = count_rungs(query_weights, n_rungs)
    cdef Py_ssize_t n_reference = count_rungs(reference_weights, n_rungs)
    cdef Py_ssize_t fewest = min(<Py_ssize_t>FEWEST_RUNGS, n_query, n_reference), shift, q, r, n, k
    cdef double weight, cosine
    for shift in range(-MAX_SHIFT, MAX_SHIFT + 1):
        q, r = max(shift, 0), max(-shift, 0)
        n, weight = min(n_query - q, n_reference - r), 0
        for k in range(n):
            weight += query_weights[q + k] * reference_weights[r + k]
        out[shift + MAX_SHIFT] = 2
        if n >= fewest and weight > 0:
            cosine = dot(query + q * CODE, reference + r * CODE, n * CODE) / weight
            out[shift + MAX_SHIFT] = max(1 - cosine, 0)


cdef inline double closeness_factor(const double* a, const double* b, double strength) noexcept nogil:
    """Least for equal pairs, and 1 at a gap of 1, so that grey and coloured references compete fairly."""
    return (1 - strength / (1 + ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2))) / (1 - strength / 2)


cdef inline double colour_factor(const double* a, const double* b, double tint_strength) noexcept nogil:
    cdef double hue_strength = min(a[0], b[0], 1.0)
    if hue_strength <= 0:
        return 1
    return closeness_factor(a + 1, b + 1, tint_strength) * closeness_factor(a + 3, b + 3, hue_strength)


cdef inline double distance(
    const int16_t* query, const double* query_weights, const int16_t* reference,
    const double* reference_weights, Py_ssize_t n_rungs, const double* penalties,
) noexcept nogil:
    cdef double found[2 * MAX_SHIFT + 1]
    cdef double least = 2
    cdef int k
    mismatches(query, query_weights, reference, reference_weights, n_rungs, found)
    for k in range(2 * MAX_SHIFT + 1):
        least = min(least, found[k] * penalties[k])
    return least


def search(
    const int16_t[:, :] query_codes, const double[:, :] query_weights, const double[:, :] query_colours,
    const int16_t[:, :] codes, const double[:, :] weights, const double[:, :] colours,
    const double[::1] penalties, double tint_strength, double[:, ::1] out, int n_threads,
):
    """out[q, r] = the least mismatch times its shift's penalty, times the colour factor."""
    cdef Py_ssize_t n_references = codes.shape[0], n_rungs = weights.shape[1], tile, q, r
    cdef Py_ssize_t n_tiles = (n_references + TILE - 1) // TILE
    for tile in prange(n_tiles, nogil=True, num_threads=n_threads, schedule="static"):
        for q in range(query_codes.shape[0]):
            for r in range(tile * TILE, min(tile * TILE + TILE, n_references)):
                out[q, r] = distance(
                    &query_codes[q, 0], &query_weights[q, 0], &codes[r, 0], &weights[r, 0], n_rungs,
                    &penalties[0],
                ) * colour_factor(&query_colours[q, 0], &colours[r, 0], tint_strength)


def paired_mismatches(
    const int16_t[:, :] query_codes, const double[:, :] query_weights, const int16_t[:, :] codes,
    const double[:, :] weights, double[:, ::1] out,
):
    """out[i] = the mismatch of query i and reference i at every shift."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            mismatches(
                &query_codes[i, 0], &query_weights[i, 0], &codes[i, 0], &weights[i, 0], weights.shape[1],
                &out[i, 0],
            )
