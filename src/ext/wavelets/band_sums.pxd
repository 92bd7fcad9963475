"""Sums over a row of a subband, in fixed lanes so that every CPU level adds in the same order."""


cdef inline void add_moments(
    const float* values, const float* weighted, Py_ssize_t size, double* sums
) noexcept nogil:
    """Add Σ weighted to `sums[0]` and Σ weighted · values to `sums[1]`. Without weights, pass the values twice."""
    # Doubles, because a regular weave has a magnitude whose variance is tiny beside its mean square.
    cdef double totals[8]
    cdef double squares[8]
    cdef Py_ssize_t block, lane, x
    for lane in range(8):
        totals[lane] = squares[lane] = 0
    # gcc vectorises these two loops only while they are apart.
    for block in range(size // 8):
        for lane in range(8):
            totals[lane] += weighted[8 * block + lane]
    for block in range(size // 8):
        for lane in range(8):
            squares[lane] += <double>weighted[8 * block + lane] * values[8 * block + lane]
    cdef double total = add_lanes(totals), square = add_lanes(squares)
    for x in range(size - size % 8, size):
        total += weighted[x]
        square += <double>weighted[x] * values[x]
    sums[0] += total
    sums[1] += square


cdef inline double add_lanes(const double* lanes) noexcept nogil:
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]))
