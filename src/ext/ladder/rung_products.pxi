# Exact sums of products of 16-bit rows: between all pairs of channels, and of a plane with itself at lags.
#
# Integer sums do not depend on their order, so neither vector width nor threads can change them. Products are
# taken in tiles of three rows by three, which is as many sums as 16 vector registers hold beside the rows.

cdef enum:
    LANES = 16  # rows are read in whole groups of this many
    TILE = 3
    TILE_SUMS = TILE * TILE
    LAG_TILES = LAGS // TILE_SUMS
    PITCH = CHUNK + 2 * LANES  # from one channel of a chunk to the next
    CHUNK_FLOATS = (SHAPES + 1) * PITCH // 2  # the room for a chunk's channels, in whole tiles
    LAG_CHUNK = 4 * CHUNK  # a ripple never passes UNIT, so this many products fit 32 bits


cdef inline Py_ssize_t whole_lanes(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef always_inlined multiply_tile(
    const int16_t* a, Py_ssize_t a_step, const int16_t* b, Py_ssize_t b_step, Py_ssize_t n, int32_t* out
) noexcept nogil:
    """out[i * TILE + j] = a[i * a_step:] · b[j * b_step:]."""
    cdef int32_t s00 = 0, s01 = 0, s02 = 0, s10 = 0, s11 = 0, s12 = 0, s20 = 0, s21 = 0, s22 = 0
    cdef int16_t a0, a1, a2, b0, b1, b2
    cdef Py_ssize_t x
    for x in range(whole_lanes(n)):
        a0, a1, a2 = a[x], a[a_step + x], a[2 * a_step + x]
        b0, b1, b2 = b[x], b[b_step + x], b[2 * b_step + x]
        s00, s10, s20 = s00 + a0 * b0, s10 + a1 * b0, s20 + a2 * b0
        s01, s11, s21 = s01 + a0 * b1, s11 + a1 * b1, s21 + a2 * b1
        s02, s12, s22 = s02 + a0 * b2, s12 + a1 * b2, s22 + a2 * b2
    out[0], out[1], out[2] = s00, s01, s02
    out[3], out[4], out[5] = s10, s11, s12
    out[6], out[7], out[8] = s20, s21, s22


cdef always_inlined store_tile(
    const int16_t* chunk, int first, int second, int n_rows, int n_columns, bint diagonal, Py_ssize_t n,
    int32_t** rows,
) noexcept nogil:
    """The products of channels from `first` with those from `second`. The compiler drops the unstored ones."""
    cdef int32_t tile[TILE_SUMS]
    cdef int i, j
    multiply_tile(chunk + first * PITCH, PITCH, chunk + second * PITCH, PITCH, n, tile)
    for i in range(n_rows):
        for j in range(i if diagonal else 0, n_columns):
            rows[i][second + j] = tile[i * TILE + j]


cdef not_inlined multiply_pairs(int16_t* chunk, int count, Py_ssize_t n, int32_t* out) noexcept nogil:
    """The products of channels i <= j, row by row. `count` is a multiple of TILE, or one short of it."""
    cdef int32_t* rows[TILE]  # each indexed by j
    cdef int n_tiles = count // TILE, last = n_tiles * TILE, row, column, i
    for i in range(count):
        memset(chunk + i * PITCH + n, 0, LANES * sizeof(int16_t))
    if last < count:  # the last tile's third row, whose products are dropped but must not overflow
        memset(chunk + count * PITCH, 0, whole_lanes(n) * sizeof(int16_t))
    for row in range(n_tiles):
        for i in range(TILE):
            rows[i] = out - (row * TILE + i)
            out += count - (row * TILE + i)
        store_tile(chunk, row * TILE, row * TILE, TILE, TILE, True, n, rows)
        for column in range(row + 1, n_tiles):
            store_tile(chunk, row * TILE, column * TILE, TILE, TILE, False, n, rows)
        if last < count:
            store_tile(chunk, row * TILE, last, TILE, TILE - 1, False, n, rows)
    if last < count:
        rows[0], rows[1] = out - last, out + (TILE - 1) - (last + 1)
        store_tile(chunk, last, last, TILE - 1, TILE - 1, True, n, rows)


cdef inline void add_pairs(int16_t* chunk, int count, Py_ssize_t n, real* sums) noexcept nogil:
    """Add the products of channels i <= j of a chunk's first n pixels to `sums`, row by row."""
    cdef int32_t products[SHAPE_PAIRS]
    cdef int k
    multiply_pairs(chunk, count, n, products)
    for k in range(count * (count + 1) // 2):
        sums[k] += products[k]


cdef void list_lag_tiles(Lag* corners) noexcept nogil:
    """The least lag of each tile. They cover the half disc of radius LAG_REACH + 1/2, and (0, 0) comes first."""
    cdef int row, reach, first, k
    for row in range((LAG_REACH + 1) // TILE):
        reach = <int>sqrtf(LAG_REACH * (LAG_REACH + 1) - (row * TILE) * (row * TILE))
        first = -reach if row else 0
        for k in range(2 * reach // TILE + 1):
            corners[0] = Lag(row * TILE, first + k * TILE)
            if corners.across > reach:  # the first row goes on from the left
                corners.across -= 2 * (reach + 1)
            corners += 1


cdef inline Lag lag_at(const Lag* corners, Py_ssize_t index) noexcept nogil:
    cdef Lag corner = corners[index // TILE_SUMS]
    return Lag(corner.down + index % TILE, corner.across + index // TILE % TILE)


cdef not_inlined multiply_lags(
    const Lag* corners, const int16_t* a, const int16_t* b, Py_ssize_t width, Py_ssize_t n, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(LAG_TILES):
        multiply_tile(a, -1, b + corners[k].down * width + corners[k].across, width, n, out + k * TILE_SUMS)


cdef inline void add_lags(
    const Lag* corners, const int16_t* a, const int16_t* b, Py_ssize_t width, Py_ssize_t n, real* sums
) noexcept nogil:
    """sums[lag] += Σ a[x] b[x + down * width + across].

    Within a tile it is `a` that moves, by up to TILE - 1 places. So n must pass the end of its values by as many,
    and `a` be zero for as many before them, and after them up to a whole group of lanes.
    """
    cdef int32_t products[LAGS]
    cdef Py_ssize_t start = 0, k
    while start < n:
        multiply_lags(corners, a + start, b + start, width, min(<Py_ssize_t>LAG_CHUNK, n - start), products)
        for k in range(LAGS):
            sums[k] += products[k]
        start += LAG_CHUNK


cdef void count_pairs(const Rung* rung, Box box, real* sums) noexcept nogil:
    """Without a mask: how many pixels of `box` have a partner inside the border, at each lag."""
    cdef Py_ssize_t height = rung.height - 2 * BORDER, width = rung.width - 2 * BORDER, k, i, j
    cdef real rows[TILE]
    cdef real columns[TILE]
    cdef Lag lag
    for k in range(LAG_TILES):
        for i in range(TILE):
            lag = Lag(rung.corners[k].down + i, rung.corners[k].across + i)
            rows[i] = max(min(box.bottom, height - lag.down) - box.top, 0)
            columns[i] = max(min(box.right, width - lag.across) - max(box.left, -lag.across), 0)
        for i in range(TILE):
            for j in range(TILE):
                sums[k * TILE_SUMS + i * TILE + j] = columns[i] * rows[j]
