"""Float64 sums in eight fixed lanes, which give the same bits at any vector width."""

cdef enum:
    DOT_LANES = 8


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double lanes[DOT_LANES]
    cdef double rest = 0
    cdef Py_ssize_t lane, x = 0
    for lane in range(DOT_LANES):
        lanes[lane] = 0
    while x + DOT_LANES <= count:
        for lane in range(DOT_LANES):
            lanes[lane] += a[x + lane] * b[x + lane]
        x += DOT_LANES
    while x < count:
        rest += a[x] * b[x]
        x += 1
    for lane in range(DOT_LANES // 2):
        lanes[lane] += lanes[lane + DOT_LANES // 2]
    return ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest
