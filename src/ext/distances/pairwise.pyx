"""Sums of a term over the features of every pair of rows: minima of int32, and the other terms of doubles.

A narrow panel of references is transposed into the first cache, so that the inner loop runs across references
and each pair's sum keeps one order. Two queries pass over it at a time, with their sums in registers.

`texcore.distances` states how each distance follows from these sums. Reference: `ORACLES` in
tests/test_distances.py.
"""

from cython.parallel cimport prange
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from common cimport cache_line
from inlining cimport not_inlined
from lanes cimport total

cdef enum:
    WIDTH = 20  # doubles in a panel's row; gcc would unroll 16 early, and then vectorise across features
    FEATURES = 256  # rows of a panel; this many minima must add up within int32
    QUERIES = 512  # that pass over one panel
    RUN = 256  # gaps that are summed at a time

cdef enum Term:  # `texcore.distances` reads the numbers from TERMS
    LEAST  # min(q, r)
    ABSOLUTE  # |q - r|
    SQUARE  # (q - r)^2
    RECIPROCAL  # 1 / (q + r)
    PRODUCT  # q r

TERMS = (LEAST, ABSOLUTE, SQUARE, RECIPROCAL, PRODUCT)

ctypedef fused number:
    int32_t
    double


cdef inline number _term(Term term, number q, number r) noexcept nogil:
    if number is int32_t:
        return min(q, r)
    else:
        return fabs(q - r) if term == ABSOLUTE else (q - r) * (q - r) if term == SQUARE else q * r


cdef inline void _two_queries(
    Term term, const number* first, const number* second, const number* panel, Py_ssize_t length, double* sums
) noexcept nogil:
    """Write to `sums` the first query's sum with each reference of the panel, and then the second's."""
    cdef number[2 * WIDTH] one, other
    cdef Py_ssize_t j, k = 0, width = WIDTH * sizeof(double) // sizeof(number)
    cdef volatile Py_ssize_t stop = length  # or gcc takes two features a turn, and runs out of registers
    for j in range(width):
        one[j] = other[j] = 0
    while k < stop:
        for j in range(width):
            one[j] += _term(term, first[k], panel[j])
            other[j] += _term(term, second[k], panel[j])
        panel, k = panel + width, k + 1
    for j in range(width):
        sums[j], sums[width + j] = one[j], other[j]


cdef inline void _reciprocals(
    const double* query, const double* panel, Py_ssize_t length, double* sums
) noexcept nogil:
    """Σ 1 / (q + r), by 1/a + 1/b + 1/c + 1/d = ((a + b) c d + (c + d) a b) / (a b c d)."""
    cdef double found[WIDTH]
    cdef double a, b, c, d
    cdef Py_ssize_t j, k = 0
    cdef volatile Py_ssize_t stop = length
    for j in range(WIDTH):
        found[j] = 0
    while k + 4 <= stop:
        for j in range(WIDTH):
            a, b = query[k] + panel[j], query[k + 1] + panel[WIDTH + j]
            c, d = query[k + 2] + panel[2 * WIDTH + j], query[k + 3] + panel[3 * WIDTH + j]
            found[j] += ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))  # one division for four
        panel, k = panel + 4 * WIDTH, k + 4
    while k < stop:
        for j in range(WIDTH):
            found[j] += 1 / (query[k] + panel[j])
        panel, k = panel + WIDTH, k + 1
    for j in range(WIDTH):
        sums[j] = found[j]


cdef not_inlined _pass(
    Term term, const number* first, const number* second, const number* panel, Py_ssize_t length, double* sums
) noexcept nogil:
    # A constant term in each call lets the compiler drop the choice from the loop.
    if number is int32_t:
        _two_queries(LEAST, first, second, panel, length, sums)
    elif term == ABSOLUTE:
        _two_queries(ABSOLUTE, first, second, panel, length, sums)
    elif term == SQUARE:
        _two_queries(SQUARE, first, second, panel, length, sums)
    elif term == PRODUCT:
        _two_queries(PRODUCT, first, second, panel, length, sums)
    else:
        _reciprocals(first, panel, length, sums)
        _reciprocals(second, panel, length, sums + WIDTH)


cdef void _block(
    Term term, const number[:, ::1] queries, const number[:, ::1] references, double[:, ::1] out,
    Py_ssize_t top, Py_ssize_t left,
) noexcept nogil:
    """Fill `out` for the queries from `top` and one panel's width of references from `left`."""
    cdef number memory[2 * WIDTH * (FEATURES + 1)]
    cdef double sums[4 * WIDTH]
    cdef number* panel = <number*>cache_line(memory)
    cdef Py_ssize_t width = WIDTH * sizeof(double) // sizeof(number), count = min(width, out.shape[1] - left)
    cdef Py_ssize_t bottom = min(top + QUERIES, out.shape[0]), start = 0, length, i, j, k, side
    cdef const number* row
    cdef double* found
    while start < queries.shape[1]:
        length = min(<Py_ssize_t>FEATURES, queries.shape[1] - start)
        for j in range(width):
            row = &references[left + min(j, count - 1), start]
            for k in range(length):
                panel[k * width + j] = row[k]
        for i in range(top, bottom, 2):
            _pass(term, &queries[i, start], &queries[min(i + 1, bottom - 1), start], panel, length, sums)
            for side in range(min(2, bottom - i)):
                found = &out[i + side, left]
                for j in range(count):
                    found[j] = found[j] + sums[side * width + j] if start else sums[side * width + j]
        start += FEATURES


def sum_terms(
    int term, const number[:, ::1] queries, const number[:, ::1] references, double[:, ::1] out, int n_threads
):
    """Sum a term over each pair's features.

    Parameters
    ----------
    term : one of TERMS
        Rows of int32 take LEAST, and doubles the others.
    queries : (n, m), IN
    references : (k, m), IN
    out : (n, k), OUT
    """
    cdef Py_ssize_t width = WIDTH * sizeof(double) // sizeof(number)
    cdef Py_ssize_t across = (out.shape[1] + width - 1) // width, block
    cdef Py_ssize_t n_blocks = across * ((out.shape[0] + QUERIES - 1) // QUERIES)
    for block in prange(n_blocks, nogil=True, num_threads=n_threads, schedule="guided"):
        _block(<Term>term, queries, references, out, block // across * QUERIES, block % across * width)


cdef double _gaps(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    """Σ abs(a - b), or Σ abs(a) where b is NULL."""
    cdef double gaps[RUN]
    cdef double found = 0
    cdef Py_ssize_t run, start, x
    for run in range((count + RUN - 1) // RUN):
        start = run * RUN
        for x in range(min(<Py_ssize_t>RUN, count - start)):
            gaps[x] = fabs(a[start + x] - b[start + x] if b != NULL else a[start + x])
        found += total(gaps, min(<Py_ssize_t>RUN, count - start))
    return found


def magnitudes(const double[:, ::1] rows, double[::1] out, int n_threads):
    """Write each row's Σ abs(value) to `out`."""
    cdef Py_ssize_t i
    for i in prange(rows.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        out[i] = _gaps(&rows[i, 0], NULL, rows.shape[1])


cdef inline int64_t _round_row(const double* row, double gain, int32_t* out, Py_ssize_t count) noexcept nogil:
    cdef double whole = 6755399441055744.0  # 1.5 * 2^52: its last bit is worth 1, so adding it rounds
    cdef int64_t found = 0
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = <int32_t>((row[x] * gain + whole) - whole)
        found += out[x]
    return found


def round_rows(
    const double[:, ::1] rows, const double[::1] gains, int32_t[:, ::1] out, double[::1] sums, int n_threads
):
    """Put rows in fixed point.

    Parameters
    ----------
    rows : (n, m), IN
    gains : (n,), IN
    out : (n, m), OUT
        Each row times its gain, rounded.
    sums : (n,), OUT
        The sum of each row of `out`.
    """
    cdef Py_ssize_t i
    for i in prange(rows.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        sums[i] = _round_row(&rows[i, 0], gains[i], &out[i, 0], rows.shape[1])


def minima_to_l1(
    const double[:, ::1] queries, const double[:, ::1] references, const double[::1] of_queries,
    const double[::1] of_references, double unit, const double[::1] floors, double[:, ::1] out, int n_threads,
):
    """Finish an L1 distance in fixed point, by Σ abs(q - r) = Σ q + Σ r - 2 Σ min(q, r).

    Parameters
    ----------
    queries, references : (n, m) and (k, m), not rounded, IN
    of_queries, of_references : their `sums` from `round_rows`, IN
    unit : what 1 is worth in fixed point
    floors : (n,), IN
        A result under its query's floor, in fixed point, is too coarse, and is summed again in doubles.
    out : (n, k), INOUT
        Σ min(q, r) on entry, and the distances on return.
    """
    cdef Py_ssize_t i, j
    cdef double found
    for i in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        for j in range(out.shape[1]):
            found = of_queries[i] + of_references[j] - 2 * out[i, j]
            if found < floors[i]:
                out[i, j] = _gaps(&queries[i, 0], &references[j, 0], queries.shape[1])
            else:
                out[i, j] = unit * found
