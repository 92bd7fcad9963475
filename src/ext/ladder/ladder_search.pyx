"""The distance between ladders: the best weighted mean cosine over shifts, then a factor for colour.

A prepared ladder is its rungs' codes in 16-bit fixed point, each as long as the rung's weight, end to end.
The cosines of one shift therefore sum in a single exact dot product:

    mean cosine = Σ w_q w_r cos(code_q, code_r) / Σ w_q w_r = query · reference / Σ w_q w_r

At a shift of s, the query's rung k + s faces the reference's rung k. Every step treats the two ladders alike, so
the distance is symmetric to the bit. Reference: `distance` in tests/reference/ladder.py.
"""

from cython.parallel cimport prange
from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int16_t, int32_t

from whole_sums cimport whole_dot

cdef enum:
    CODE = 48
    HUE_STRENGTH = 0  # the colour features: this is 0 without colour
    TINT = 1  # two numbers
    HUE = 3  # two numbers
    COLOUR = 5
    FEWEST_RUNGS = 3  # that a shift must overlap, if both ladders have as many
    UNIT = 30000  # the length of a whole ladder, so that dot products fit 32 bits
    TILE = 64  # references that stay in cache for all queries
    NO_MATCH = 2  # the mismatch of opposite codes, and of ladders that overlap too little

CODE_LENGTH = CODE


cdef inline float squared_length(const float* code) noexcept nogil:
    cdef float sums[8]
    cdef int k
    for k in range(8):
        sums[k] = (
            (code[k] * code[k] + code[8 + k] * code[8 + k])
            + (code[16 + k] * code[16 + k] + code[24 + k] * code[24 + k])
        ) + (code[32 + k] * code[32 + k] + code[40 + k] * code[40 + k])
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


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
            for k in range(CODE):  # rounded while positive, since conversion cuts towards zero
                codes[k] = <int16_t>(<int32_t>(code[k] * gain + <float>32768.5) - 32768)
        else:
            for k in range(CODE):
                codes[k] = 0
        weights[index] = sqrt(whole_dot(codes, codes, CODE))
        codes += CODE


def prepare(
    const double[:, ::1] rows,  # IN: features; the colour, then each rung's weight and code
    const float[:, ::1] whitening,  # IN: (CODE, CODE), or None
    int16_t[:, :] codes,  # OUT: (n_rows, n_rungs * CODE), with contiguous rows
    double[:, :] weights,  # OUT: (n_rows, n_rungs), the lengths of the rounded codes
    int n_threads,
):
    cdef const float* matrix = NULL
    cdef Py_ssize_t i
    if whitening is not None:
        matrix = &whitening[0, 0]
    for i in prange(rows.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        prepare_row(&rows[i, COLOUR], weights.shape[1], matrix, &codes[i, 0], &weights[i, 0])


cdef struct Ladder:
    const int16_t* codes
    const double* weights
    Py_ssize_t n_rungs  # up to the last that has a weight


cdef inline Ladder ladder_of(const int16_t* codes, const double* weights, Py_ssize_t n_rungs) noexcept nogil:
    while n_rungs and weights[n_rungs - 1] == 0:
        n_rungs -= 1
    return Ladder(codes, weights, n_rungs)


cdef inline double mismatch(Ladder query, Ladder reference, Py_ssize_t shift) noexcept nogil:
    """One less the mean cosine."""
    cdef Py_ssize_t q = max(shift, 0), r = max(-shift, 0), n = min(query.n_rungs - q, reference.n_rungs - r), k
    cdef double weight = 0, found
    if n < min(<Py_ssize_t>FEWEST_RUNGS, query.n_rungs, reference.n_rungs):
        return NO_MATCH
    for k in range(n):
        weight += query.weights[q + k] * reference.weights[r + k]
    if not weight > 0:
        return NO_MATCH
    found = 1 - whole_dot(query.codes + q * CODE, reference.codes + r * CODE, n * CODE) / weight
    return found if found > 1e-13 else 0  # less is the weights' rounding, between equal codes


cdef inline double closeness_factor(const double* a, const double* b, double strength) noexcept nogil:
    """Least for equal pairs, and 1 at a gap of 1, so that grey and coloured references compete fairly."""
    return (1 - strength / (1 + ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2))) / (1 - strength / 2)


cdef inline double colour_factor(const double* a, const double* b, double tint_strength) noexcept nogil:
    cdef double hue_strength = min(a[HUE_STRENGTH], b[HUE_STRENGTH], 1.0)
    if hue_strength <= 0:
        return 1
    return closeness_factor(a + TINT, b + TINT, tint_strength) * closeness_factor(a + HUE, b + HUE, hue_strength)


cdef inline double distance(Ladder query, Ladder reference, const double* penalties, Py_ssize_t reach) noexcept nogil:
    cdef double least = NO_MATCH
    cdef Py_ssize_t shift
    for shift in range(-reach, reach + 1):
        least = min(least, mismatch(query, reference, shift) * penalties[reach + shift])
    return least


def search(
    const int16_t[:, :] query_codes, const double[:, :] query_weights,  # IN: from `prepare`
    const double[:, :] query_colours,  # IN: (n_queries, COLOUR), with tint and hue in units of their gaps
    const int16_t[:, :] codes, const double[:, :] weights, const double[:, :] colours,  # IN: the references' own
    const double[::1] penalties,  # IN: one for each shift, from -reach to reach
    double tint_strength,
    double[:, ::1] out,  # OUT: (n_queries, n_references)
    int n_threads,
):
    """out[q, r] = the least mismatch times its shift's penalty, times the colour factor."""
    cdef Py_ssize_t n_references = codes.shape[0], n_rungs = weights.shape[1], tile, q, r
    cdef Py_ssize_t n_tiles = (n_references + TILE - 1) // TILE
    for tile in prange(n_tiles, nogil=True, num_threads=n_threads, schedule="static"):
        for q in range(query_codes.shape[0]):
            for r in range(tile * TILE, min(tile * TILE + TILE, n_references)):
                out[q, r] = distance(
                    ladder_of(&query_codes[q, 0], &query_weights[q, 0], query_weights.shape[1]),
                    ladder_of(&codes[r, 0], &weights[r, 0], n_rungs), &penalties[0], penalties.shape[0] // 2,
                ) * colour_factor(&query_colours[q, 0], &colours[r, 0], tint_strength)


def paired_mismatches(
    const int16_t[:, :] query_codes, const double[:, :] query_weights,  # IN: from `prepare`
    const int16_t[:, :] codes, const double[:, :] weights,  # IN: as many references
    double[:, ::1] out,  # OUT: (n_pairs, 2 * reach + 1)
):
    """out[i] = the mismatch of query i and reference i at each shift, from -reach to reach."""
    cdef Py_ssize_t reach = out.shape[1] // 2, i, k
    cdef Ladder query, reference
    with nogil:
        for i in range(out.shape[0]):
            query = ladder_of(&query_codes[i, 0], &query_weights[i, 0], query_weights.shape[1])
            reference = ladder_of(&codes[i, 0], &weights[i, 0], weights.shape[1])
            for k in range(out.shape[1]):
                out[i, k] = mismatch(query, reference, k - reach)
