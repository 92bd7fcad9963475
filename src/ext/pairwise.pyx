"""Sums of a term over the features of every pair of rows, in the rows' precision.

A tile of references is transposed, so that the inner loop runs across references and each pair's sum keeps
one order. A pass takes two queries and four features, which leaves the loop bound by arithmetic.
"""

from cython.parallel cimport prange
from libc.math cimport fabs

from common cimport band_start, cache_line, real

cdef enum:
    REFERENCES = 264  # not a power of two, or a column of the tile would share one cache set
    FEATURES = 128
    QUERIES = 1024

cdef enum Term:
    ABSOLUTE  # |q - r|
    SQUARE  # (q - r)^2
    RECIPROCAL  # 1 / (q + r)
    PRODUCT  # q r

SCRATCH = REFERENCES * FEATURES + 16


cdef inline real _four_terms(Term term, const real* q, const real* tile) noexcept nogil:
    cdef real a = tile[0], b = tile[REFERENCES], c = tile[2 * REFERENCES], d = tile[3 * REFERENCES]
    if term == PRODUCT:
        return (q[0] * a + q[1] * b) + (q[2] * c + q[3] * d)
    if term == RECIPROCAL:
        a, b, c, d = q[0] + a, q[1] + b, q[2] + c, q[3] + d
        return ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))  # one division for four
    a, b, c, d = q[0] - a, q[1] - b, q[2] - c, q[3] - d
    if term == SQUARE:
        return (a * a + b * b) + (c * c + d * d)
    return max(<real>fabs(a), <real>fabs(b)) + max(<real>fabs(c), <real>fabs(d))


cdef inline void _turn(real* values, Py_ssize_t n_features, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    """Turn pairs of features by 45 degrees: |a| + |b| = max(|a + b|, |a - b|) then spares an addition."""
    cdef Py_ssize_t pair, j
    cdef real* a
    for pair in range((n_features + 1) // 2):
        a = values + 2 * pair * stride
        for j in range(count):
            a[j], a[stride + j] = a[j] + a[stride + j], a[j] - a[stride + j]


cdef inline void _two_queries(
    Term term, const real* first, const real* second, const real* tile, Py_ssize_t n_features,
    real* first_sums, real* second_sums, Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t group, j
    for group in range((n_features + 3) // 4):
        for j in range(count):
            first_sums[j] += _four_terms(term, first + 4 * group, tile + 4 * group * REFERENCES + j)
            second_sums[j] += _four_terms(term, second + 4 * group, tile + 4 * group * REFERENCES + j)


cdef void _block(
    Term term, const real[:, ::1] queries, const real[:, ::1] references, double[:, ::1] out,
    Py_ssize_t top, Py_ssize_t left, real* tile,
) noexcept nogil:
    cdef real rows[2][FEATURES]
    cdef real sums[2][REFERENCES]
    cdef real padding = 1e70 if term == RECIPROCAL else 0
    cdef Py_ssize_t bottom = min(top + QUERIES, out.shape[0]), start = 0, length, i, j, k, side
    cdef Py_ssize_t count = min(<Py_ssize_t>REFERENCES, out.shape[1] - left), lanes = (count + 7) & ~7
    cdef const real* row
    while start < queries.shape[1]:
        length = min(<Py_ssize_t>FEATURES, queries.shape[1] - start)
        for j in range(lanes):
            row = &references[left + min(j, count - 1), start]
            for k in range((length + 3) & ~3):
                tile[k * REFERENCES + j] = row[k] if k < length else padding
        if term == ABSOLUTE:
            _turn(tile, length, REFERENCES, lanes)
        for i in range(top, bottom, 2):
            for side in range(2):
                row = &queries[min(i + side, bottom - 1), start]
                for k in range(length):
                    rows[side][k] = row[k]
                for k in range(length, (length + 3) & ~3):
                    rows[side][k] = padding
                if term == ABSOLUTE:
                    _turn(rows[side], length, 1, 1)
                for j in range(lanes):
                    sums[side][j] = 0
            # A constant term in each call lets the compiler drop the choice from the loop.
            if term == ABSOLUTE:
                _two_queries(ABSOLUTE, rows[0], rows[1], tile, length, sums[0], sums[1], lanes)
            elif term == SQUARE:
                _two_queries(SQUARE, rows[0], rows[1], tile, length, sums[0], sums[1], lanes)
            elif term == RECIPROCAL:
                _two_queries(RECIPROCAL, rows[0], rows[1], tile, length, sums[0], sums[1], lanes)
            else:
                _two_queries(PRODUCT, rows[0], rows[1], tile, length, sums[0], sums[1], lanes)
            for side in range(min(2, bottom - i)):
                for j in range(count):
                    out[i + side, left + j] += sums[side][j]
        start += FEATURES


def add_terms(
    int term, const real[:, ::1] queries, const real[:, ::1] references, double[:, ::1] out,
    real[:, ::1] scratch,
):
    """Add the sums to `out`. `scratch` has a row of SCRATCH for each thread."""
    cdef Py_ssize_t down = (out.shape[0] + QUERIES - 1) // QUERIES, band, block
    cdef Py_ssize_t n_blocks = down * ((out.shape[1] + REFERENCES - 1) // REFERENCES)
    cdef int n_bands = scratch.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for block in range(band_start(band, n_bands, n_blocks), band_start(band + 1, n_bands, n_blocks)):
            _block(
                <Term>term, queries, references, out, block % down * QUERIES, block // down * REFERENCES,
                <real*>cache_line(&scratch[band, 0]),
            )
