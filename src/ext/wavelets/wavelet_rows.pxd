"""One row of a short filter whose length is known when compiling, so that its loop unrolls."""

from common cimport float_out


cdef inline void weigh_rows(
    const float** rows, const float* taps, int n_taps, float_out out, Py_ssize_t width
) noexcept nogil:
    """out = Σ taps[k] · rows[k], for up to 16 taps."""
    cdef float total
    cdef Py_ssize_t x
    cdef int k
    for x in range(width):
        total = taps[0] * rows[0][x]
        for k in range(1, n_taps):
            total += taps[k] * rows[k][x]
        out[x] = total
