"""Sums over a row of a subband, in fixed lanes so that every CPU level adds in the same order."""


cdef inline void add_moments(
    const float* values, const float* weights, Py_ssize_t size, double* sums
) noexcept nogil:
    """Add the sum of the values to `sums[0]`, and of their squares to `sums[1]`. Weights may be NULL."""
    # Doubles, because a regular weave has a magnitude whose variance is tiny beside its mean square.
    cdef double totals[8]
    cdef double squares[8]
    cdef double term
    cdef Py_ssize_t block, lane, whole = size - size % 8
    for lane in range(8):
        totals[lane] = squares[lane] = 0
    for block in range(size // 8):
        for lane in range(8):
            term = values[8 * block + lane] * (weights[8 * block + lane] if weights else <float>1)
            totals[lane] += term
            squares[lane] += term * values[8 * block + lane]
    for block in range(whole, size):
        term = values[block] * (weights[block] if weights else <float>1)
        sums[0] += term
        sums[1] += term * values[block]
    sums[0] += add_lanes(totals)
    sums[1] += add_lanes(squares)


cdef inline double add_lanes(const double* lanes) noexcept nogil:
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]))
