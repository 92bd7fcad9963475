"""Float64 sums in eight fixed lanes, which give the same bits at any vector width.

Element x goes to lane x % 8, the lanes are added as a tree, and the last count % 8 elements follow.
Reference: `np.dot` and `np.sum`.
"""

cdef enum:
    SUM_LANES = 8


cdef inline double _sum(const double* a, const double* b, bint weighted, Py_ssize_t count) noexcept nogil:
    cdef double lanes[SUM_LANES]
    cdef double rest = 0
    cdef Py_ssize_t lane, x = 0
    for lane in range(SUM_LANES):
        lanes[lane] = 0
    while x + SUM_LANES <= count:
        for lane in range(SUM_LANES):
            lanes[lane] += a[x + lane] * b[x + lane] if weighted else a[x + lane]
        x += SUM_LANES
    while x < count:
        rest += a[x] * b[x] if weighted else a[x]
        x += 1
    for lane in range(SUM_LANES // 2):
        lanes[lane] += lanes[lane + SUM_LANES // 2]
    return ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3])) + rest


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    return _sum(a, b, True, count)


cdef inline double total(const double* a, Py_ssize_t count) noexcept nogil:
    return _sum(a, a, False, count)
