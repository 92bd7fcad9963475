"""Sums of a term over the features of every pair of rows."""

from cython.parallel cimport prange
from libc.math cimport fabs


cdef inline double _pair(int term, const double* q, const double* r, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n):
        if term == 0:
            total += fabs(q[k] - r[k])
        elif term == 1:
            total += (q[k] - r[k]) * (q[k] - r[k])
        elif term == 3:
            total += q[k] * r[k]
        elif q[k] + r[k] > 0:
            total += (q[k] - r[k]) * (q[k] - r[k]) / (q[k] + r[k])
    return total


def sum_terms(
    int term, const double[:, ::1] queries, const double[:, ::1] references, double[:, ::1] out, int n_threads
):
    cdef Py_ssize_t i, j
    for i in prange(queries.shape[0], nogil=True, num_threads=n_threads):
        for j in range(references.shape[0]):
            out[i, j] = _pair(term, &queries[i, 0], &references[j, 0], queries.shape[1])
