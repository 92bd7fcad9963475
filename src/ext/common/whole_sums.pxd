"""Sums of products in 16-bit fixed point, which are exact in any order. Reference: `np.dot`."""

from libc.stdint cimport int16_t, int32_t


cdef inline int32_t whole_dot(const int16_t* a, const int16_t* b, Py_ssize_t count) noexcept nogil:
    """The caller keeps the sum within 32 bits."""
    cdef int32_t total = 0
    cdef Py_ssize_t x
    for x in range(count):
        total += <int32_t>a[x] * b[x]
    return total
