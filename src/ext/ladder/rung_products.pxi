# Exact sums of products of 16-bit rows: between all pairs of channels, and of a plane with itself at lags.
#
# Integer sums do not depend on their order, so neither vector width nor threads can change them.

cdef enum:
    LANES = 16  # rows are read in whole groups of this many
    RUN = 4  # products that are summed together, to share loads
    RUNS = LAGS // RUN
    PITCH = CHUNK + LANES  # from one channel of a chunk to the next
    LAG_CHUNK = 4 * CHUNK  # a ripple never passes UNIT, so this many products fit 32 bits

cdef struct Lag:
    int down, across


cdef inline Py_ssize_t whole_lanes(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef inline void add_products(
    const int16_t* a, const int16_t* b, Py_ssize_t stride, Py_ssize_t n, real* sums
) noexcept nogil:
    """sums[k] += a · b[k * stride:], for k < RUN."""
    cdef int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef Py_ssize_t x
    for x in range(whole_lanes(n)):
        s0 += <int32_t>a[x] * b[x]
        s1 += <int32_t>a[x] * b[stride + x]
        s2 += <int32_t>a[x] * b[2 * stride + x]
        s3 += <int32_t>a[x] * b[3 * stride + x]
    sums[0] += s0
    sums[1] += s1
    sums[2] += s2
    sums[3] += s3


cdef void add_pairs(int16_t* chunk, int count, Py_ssize_t n, real* sums) noexcept nogil:
    """Add the products of channels i <= j of a chunk to `sums`, row by row.

    The chunk has room for RUN more channels. They are zeroed, so a run that passes the last channel adds 0
    to the sums that follow.
    """
    cdef int i, j
    for i in range(count):
        memset(chunk + i * PITCH + n, 0, LANES * sizeof(int16_t))
    memset(chunk + count * PITCH, 0, (RUN - 1) * PITCH * sizeof(int16_t))
    for i in range(count):
        j = i
        while j < count:
            if n == CHUNK:  # a constant length unrolls
                add_products(chunk + i * PITCH, chunk + j * PITCH, PITCH, CHUNK, sums + j - i)
            else:
                add_products(chunk + i * PITCH, chunk + j * PITCH, PITCH, n, sums + j - i)
            j += RUN
        sums += count - i


cdef void list_runs(Lag* runs) noexcept nogil:
    """The first lag of each run: row by row through the half disc of radius LAG_REACH + 1/2, from (0, 0)."""
    cdef int down, across, reach
    for down in range(LAG_REACH + 1):
        reach = <int>sqrtf(LAG_REACH * (LAG_REACH + 1) - down * down)
        across = -reach if down else 0
        while across <= reach:
            runs[0] = Lag(down, across)
            runs += 1
            across += RUN


cdef void add_lags(
    const Lag* runs, const int16_t* a, const int16_t* b, Py_ssize_t width, Py_ssize_t n, real* sums
) noexcept nogil:
    """sums[lag] += a[:n] · b[down * width + across:], where `a` is zero from n to a whole group of lanes."""
    cdef Py_ssize_t start = 0, run
    while start < n:
        for run in range(RUNS):
            add_products(
                a + start, b + start + runs[run].down * width + runs[run].across, 1,
                min(<Py_ssize_t>LAG_CHUNK, n - start), sums + run * RUN,
            )
        start += LAG_CHUNK


cdef void count_pairs(const Rung* rung, Box box, real* sums) noexcept nogil:
    """Without a mask: how many pixels of `box` have a partner inside the border, at each lag."""
    cdef Py_ssize_t height = rung.height - 2 * BORDER, width = rung.width - 2 * BORDER, rows, columns, run, k
    cdef int across
    for run in range(RUNS):
        rows = max(min(box.bottom, height - rung.runs[run].down) - box.top, 0)
        for k in range(RUN):
            across = rung.runs[run].across + k
            columns = max(min(box.right, width - across) - max(box.left, -across), 0)
            sums[run * RUN + k] = rows * columns
