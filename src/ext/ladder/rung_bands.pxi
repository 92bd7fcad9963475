# The sums of a whole rung. Each fixed band of its pixels writes a row of sums, and the rows are added in order.

cdef enum:
    BAND = 16 * CHUNK


cdef inline Py_ssize_t count_bands(Py_ssize_t n_pixels) noexcept nogil:
    return (n_pixels + BAND - 1) // BAND


cdef void energy_band(Rung* rung, int _unused, Py_ssize_t band, float* _) noexcept nogil:
    cdef float terms[ENERGIES * CHUNK]
    cdef double sums[ENERGIES]
    cdef Py_ssize_t start = rung.first + band * BAND, end = min(start + BAND, rung.end), x, k
    memset(terms, 0, sizeof(terms))
    memset(sums, 0, sizeof(sums))
    while start < end:
        add_energies(rung, start, min(<Py_ssize_t>CHUNK, end - start), terms, CHUNK)
        start += CHUNK
    for x in range(CHUNK):
        for k in range(ENERGIES):
            sums[k] += terms[k * CHUNK + x]
    memcpy(rung.bands + band * SUMS, sums, sizeof(sums))


cdef void shape_band(Rung* rung, int _unused, Py_ssize_t band, float* scratch) noexcept nogil:
    cdef int16_t* chunk = <int16_t*>scratch
    cdef Py_ssize_t start = rung.first + band * BAND, end = min(start + BAND, rung.end), n
    while start < end:
        n = min(<Py_ssize_t>CHUNK, end - start)
        shape_chunk(rung, start, n, chunk)
        add_pairs(chunk, SHAPES, n, rung.bands + band * SUMS + FIRST_SHAPE)
        start += CHUNK


cdef void lag_band(Rung* rung, int first_sum, Py_ssize_t band, float* _) noexcept nogil:
    cdef Py_ssize_t start = rung.first + band * BAND
    cdef Py_ssize_t n = BAND if start + BAND < rung.end else rung.end - start + (TILE - 1)
    cdef const int16_t* ripple = rung.ripple + start
    add_lags(rung.corners, ripple, ripple, rung.width, n, rung.bands + band * SUMS + first_sum)


cdef void envelope_band(Rung* rung, int pooling, Py_ssize_t band, float* scratch) noexcept nogil:
    cdef const Blocks* blocks = rung.blocks + pooling
    cdef int16_t* chunk = <int16_t*>scratch
    cdef Py_ssize_t start = FRAME_ROWS * blocks.width + band * BAND, n
    cdef Py_ssize_t end = min(start + BAND, (FRAME_ROWS + blocks.rows) * blocks.width)
    while start < end:
        n = min(<Py_ssize_t>CHUNK, end - start)
        envelope_chunk(blocks, start, n, NULL, chunk)
        add_pairs(chunk, ENVELOPES, n, rung.bands + band * SUMS + FIRST_ENVELOPE + pooling * ENVELOPE_PAIRS)
        start += CHUNK


cdef void add_bands(const double* bands, Py_ssize_t n_bands, Py_ssize_t n_sums, double_out out) noexcept nogil:
    cdef Py_ssize_t band, k
    memcpy(out, bands, n_sums * sizeof(double))
    for band in range(1, n_bands):
        for k in range(n_sums):
            out[k] += bands[band * SUMS + k]


cdef int sum_rung(Rung* rung, double* out) except -1 nogil:
    cdef Py_ssize_t n_bands = count_bands(rung.end - rung.first)
    cdef int k
    memset(rung.bands, 0, n_bands * SUMS * sizeof(double))
    for_each(energy_band, rung, 0, n_bands)
    add_bands(rung.bands, n_bands, ENERGIES, out)
    for k in range(ENERGIES):
        rung.energy[k] = <float>mean_energy(out[k], rung.n_pixels)
    share_scales(rung)

    for_each(shape_band, rung, 0, n_bands)
    hear_signals(rung)
    for_each(lag_band, rung, FIRST_LAG, n_bands)
    if rung.masked:
        ripple_from_keep(rung)
        for_each(lag_band, rung, FIRST_PAIR, n_bands)
    else:
        count_pairs(rung, Box(0, rung.height - 2 * BORDER, 0, rung.width - 2 * BORDER), rung.bands + FIRST_PAIR)

    pool(rung)
    for k in range(POOLINGS):
        for_each(envelope_band, rung, k, count_bands(rung.blocks[k].rows * rung.blocks[k].width))
    add_bands(rung.bands, n_bands, SUMS, out)
    return 0
