# The sums over one band of a rung's pixels.
#
# Planes are walked as flat arrays, so that narrow rungs fill the vector lanes too; `keep` is 0 on the border
# and outside the mask. A chunk of pixels is turned into a few dozen bounded channels that stay in cache, and
# rounded to 16 bits; the products of all channel pairs are then summed exactly.

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from common cimport float_out, mirror
from ladder_layout cimport ENVELOPES, SHAPES, UNIT

cdef enum:
    LANES = 16
    LIMIT = 2816  # its largest size, so that a chunk's products fit 32 bits
    CHUNK = 256
    BAND = 16 * CHUNK
    BORDER = 4  # the reach of the widest difference
    FIELDS = 8
    BLOCK = 4  # products summed together, to share loads

cdef struct Jet:
    float dx, dy, laplace, plus, cross, energy


cdef inline Jet jet_at(const float* p, Py_ssize_t across, Py_ssize_t down) noexcept nogil:
    """Gradient, Laplacian and the two saddles, from nearly isotropic 3x3 differences."""
    cdef float east = p[across], west = p[-across], south = p[down], north = p[-down]
    cdef float se = p[down + across], sw = p[down - across], ne = p[across - down], nw = p[-across - down]
    cdef Jet jet
    jet.dx = (<float>4 * (east - west) + ((se - nw) + (ne - sw))) * <float>(1.0 / 12)
    jet.dy = (<float>4 * (south - north) + ((se - nw) - (ne - sw))) * <float>(1.0 / 12)
    jet.laplace = (
        <float>0.4 * ((east + west) + (south + north)) + <float>0.1 * ((se + nw) + (ne + sw))
    ) - <float>2 * p[0]
    jet.plus = <float>0.6 * ((east + west) - (south + north))
    jet.cross = <float>0.35 * ((se + nw) - (ne + sw))
    jet.energy = (
        (jet.dx * jet.dx + jet.dy * jet.dy) + (jet.plus * jet.plus + jet.cross * jet.cross)
    ) + jet.laplace * jet.laplace
    return jet


cdef inline float length(float x, float y) noexcept nogil:
    return sqrtf(x * x + y * y)


cdef inline float clipped(float x) noexcept nogil:
    x = x if x < <float>1 else <float>1
    return x if x > <float>-1 else <float>-1


cdef inline Py_ssize_t whole_lanes(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef inline void to_fixed_point(
    const float* values, const float* gains, bint clip, Py_ssize_t n, int16_t* out
) noexcept nogil:
    cdef int32_t shifted  # made positive, since conversion cuts towards zero
    cdef Py_ssize_t x
    for x in range(n):
        shifted = <int32_t>(values[x] * gains[x] + <float>(LIMIT + 0.5))
        out[x] = <int16_t>((min(max(shifted, 0), 2 * LIMIT) if clip else shifted) - LIMIT)


cdef inline void add_products(
    const int16_t* a, const int16_t* b, Py_ssize_t stride, Py_ssize_t n, double* sums
) noexcept nogil:
    """Add the dot products of `a` with BLOCK rows that lie `stride` apart from `b` on."""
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


cdef inline void add_pairs(
    const float* channels, const float* gains, bint clip, int count, Py_ssize_t n, double* table
) noexcept nogil:
    """Add the products of channels times `gains` to the upper triangle of a table `count` + BLOCK wide."""
    cdef int16_t fixed[(SHAPES + BLOCK) * CHUNK]
    cdef int i, j
    memset(fixed + count * CHUNK, 0, BLOCK * CHUNK * sizeof(int16_t))
    for i in range(count):
        to_fixed_point(channels + i * CHUNK, gains, clip, n, fixed + i * CHUNK)
        if n < CHUNK:
            memset(fixed + i * CHUNK + n, 0, (whole_lanes(n) - n) * sizeof(int16_t))
    for i in range(count):
        j = i
        while j < count:
            if n == CHUNK:  # a constant length unrolls
                add_products(fixed + i * CHUNK, fixed + j * CHUNK, CHUNK, CHUNK, table + j)
            else:
                add_products(fixed + i * CHUNK, fixed + j * CHUNK, CHUNK, n, table + j)
            j += BLOCK
        table += count + BLOCK


cdef void store_pairs(const double* table, int count, double* sums) noexcept nogil:
    cdef int i, j
    for i in range(count):
        for j in range(i, count):
            sums[0] = table[i * (count + BLOCK) + j]
            sums += 1


cdef inline void binomial(const float** taps, float_out out, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = (
            ((taps[0][x] + taps[6][x]) + <float>6 * (taps[1][x] + taps[5][x]))
            + (<float>15 * (taps[2][x] + taps[4][x]) + <float>20 * taps[3][x])
        ) * <float>(1.0 / 64)


cdef void smooth_row(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y, Py_ssize_t gap, float* padded,
    float* out,
) noexcept nogil:
    cdef const float* taps[7]
    cdef float* row = padded + 3 * gap
    cdef Py_ssize_t k
    for k in range(7):
        taps[k] = plane + mirror(y + (k - 3) * gap, height) * width
    binomial(taps, row, width)
    for k in range(3 * gap):  # a rung is always wider than this
        row[-1 - k] = row[k]
        row[width + k] = row[width - 1 - k]
    for k in range(7):
        taps[k] = padded + k * gap
    binomial(taps, out, width)


cdef struct Rung:
    const float* level[4]
    const float* keep
    Py_ssize_t width, first, end


cdef inline void add_jet_energies(
    const float* level, Py_ssize_t across, Py_ssize_t down, const float* keep, Py_ssize_t n, float_out out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] += keep[x] * jet_at(level + x, across, down).energy


cdef void energy_band(Rung* rung, Py_ssize_t start, double* sums) noexcept nogil:
    """The pixel count, three jet energies, and the squares of level 0 less levels 3 and 1."""
    cdef float terms[6][CHUNK]
    cdef Py_ssize_t end = min(start + BAND, rung.end), n, x, k
    cdef const float* keep
    cdef float wide, narrow
    memset(terms, 0, sizeof(terms))
    while start < end:
        n, keep = min(<Py_ssize_t>CHUNK, end - start), rung.keep + start
        for k in range(3):
            add_jet_energies(rung.level[k] + start, 1 << k, rung.width << k, keep, n, terms[1 + k])
        for x in range(n):
            wide = rung.level[0][start + x] - rung.level[3][start + x]
            narrow = rung.level[0][start + x] - rung.level[1][start + x]
            terms[0][x] += keep[x]
            terms[4][x] += keep[x] * wide * wide
            terms[5][x] += keep[x] * narrow * narrow
        start += CHUNK
    for k in range(6):
        sums[k] = 0
    for x in range(CHUNK):
        for k in range(6):
            sums[k] += terms[k][x]


cdef inline void unit_jets(
    const float* level, Py_ssize_t across, Py_ssize_t down, float mean_energy, Py_ssize_t n, bint brief,
    float_out unit, float_out out,
) noexcept nogil:
    """Six channels of one level, and its gradient, saddle and doubled gradient angle at nearly unit size.

    `brief` stops after the gradient and two channels.
    """
    cdef float floor = <float>0.1 * mean_energy, per_mean = <float>1 / mean_energy
    cdef float most = (1 + <double>LIMIT / UNIT) ** 4  # no other channel can pass the limit
    cdef float gain, dx, dy, plus, cross, slope, shrink, cosine, sine
    cdef Jet jet
    cdef Py_ssize_t x
    for x in range(n):
        jet = jet_at(level + x, across, down)
        gain = <float>1 / sqrtf(jet.energy + floor)
        dx, dy, plus, cross = jet.dx * gain, jet.dy * gain, jet.plus * gain, jet.cross * gain
        unit[x], unit[CHUNK + x] = dx, dy
        out[x] = jet.laplace * gain
        out[CHUNK + x] = sqrtf(sqrtf(min(jet.energy * per_mean, most))) - <float>1
        if not brief:
            unit[2 * CHUNK + x], unit[3 * CHUNK + x] = plus, cross
    # A loop of its own: one long chain of roots and divisions would leave the divider waiting.
    for x in range(0 if brief else n):
        dx, dy, plus, cross = unit[x], unit[CHUNK + x], unit[2 * CHUNK + x], unit[3 * CHUNK + x]
        slope = length(dx, dy)
        shrink = <float>1 / (slope + <float>0.1)
        cosine, sine = (dx * dx - dy * dy) * shrink, <float>2 * dx * dy * shrink
        unit[4 * CHUNK + x], unit[5 * CHUNK + x] = cosine, sine
        out[2 * CHUNK + x] = slope
        out[3 * CHUNK + x] = fabsf(out[x])
        out[4 * CHUNK + x] = length(plus, cross)
        out[5 * CHUNK + x] = plus * cosine + cross * sine


cdef inline void agreement(const float* a, const float* b, Py_ssize_t n, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = a[x] * b[x] + a[CHUNK + x] * b[CHUNK + x]


cdef void ring_channels(
    const float* level, Py_ssize_t width, float gain, Py_ssize_t n, float_out out
) noexcept nogil:
    """A soft local binary pattern at radius 3: its balance, uniformity, symmetry and strength."""
    cdef float s0, s1, s2, s3, s4, s5, s6, s7
    cdef const float* p
    cdef Py_ssize_t x
    for x in range(n):
        p = level + x
        s0, s4 = clipped((p[3] - p[0]) * gain), clipped(((p - 3)[0] - p[0]) * gain)
        s2, s6 = clipped((p[3 * width] - p[0]) * gain), clipped((p[-3 * width] - p[0]) * gain)
        s1, s5 = clipped((p[2 * width + 2] - p[0]) * gain), clipped((p[-2 * width - 2] - p[0]) * gain)
        s3, s7 = clipped((p[2 * width - 2] - p[0]) * gain), clipped((p[2 - 2 * width] - p[0]) * gain)
        out[x] = <float>0.125 * (((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)))
        out[CHUNK + x] = <float>0.125 * (
            (s0 * (s1 + s7) + s4 * (s3 + s5)) + (s2 * (s1 + s3) + s6 * (s5 + s7))
        )
        out[2 * CHUNK + x] = <float>0.25 * ((s0 * s4 + s2 * s6) + (s1 * s5 + s3 * s7))
        out[3 * CHUNK + x] = out[x] * out[x]


cdef inline void squashed_difference(
    const float* a, const float* b, float mean_square, Py_ssize_t n, float_out out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = (a[x] - b[x]) / sqrtf((a[x] - b[x]) * (a[x] - b[x]) + mean_square)


cdef void shape_band(
    Rung* rung, Py_ssize_t start, const float* energy, int16_t* ripple, double* sums
) noexcept nogil:
    """The products of the shape channels. `ripple` receives the squashed finest band."""
    cdef float channels[SHAPES * CHUNK]
    cdef float unit[3][6 * CHUNK]
    cdef float gains[CHUNK]
    cdef double table[SHAPES * (SHAPES + BLOCK)]
    cdef Py_ssize_t end = min(start + BAND, rung.end), width = rung.width, n, x, k
    cdef const float* fine
    cdef const float* keep
    memset(table, 0, sizeof(table))
    for x in range(CHUNK):
        channels[x] = 1
    while start < end:
        n = min(<Py_ssize_t>CHUNK, end - start)
        fine, keep = rung.level[0] + start, rung.keep + start
        unit_jets(fine, 1, width, energy[0], n, False, unit[0], channels + CHUNK)
        unit_jets(rung.level[1] + start, 2, 2 * width, energy[1], n, False, unit[1], channels + 7 * CHUNK)
        unit_jets(rung.level[2] + start, 4, 4 * width, energy[2], n, True, unit[2], channels + 13 * CHUNK)
        for k in range(3):
            agreement(unit[0] + 2 * k * CHUNK, unit[1] + 2 * k * CHUNK, n, channels + (15 + k) * CHUNK)
        agreement(unit[0] + 2 * CHUNK, unit[1] + 4 * CHUNK, n, channels + 18 * CHUNK)
        agreement(unit[0] + 4 * CHUNK, unit[1] + 2 * CHUNK, n, channels + 19 * CHUNK)
        agreement(unit[1], unit[2], n, channels + 20 * CHUNK)
        squashed_difference(fine, rung.level[3] + start, energy[3], n, channels + 21 * CHUNK)
        ring_channels(fine, width, <float>2 / sqrtf(energy[3]), n, channels + 22 * CHUNK)
        for x in range(n):
            gains[x] = <float>UNIT * keep[x]
        add_pairs(channels, gains, False, SHAPES, n, table)
        squashed_difference(fine, rung.level[1] + start, energy[4], n, unit[0])
        to_fixed_point(unit[0], gains, False, n, ripple + start)
        start += CHUNK
    store_pairs(table, SHAPES, sums)


cdef void lag_band(
    const int16_t* plane, Py_ssize_t start, Py_ssize_t end, const Py_ssize_t* offsets, Py_ssize_t n_offsets,
    double* sums,
) noexcept nogil:
    """The plane times itself at four consecutive flat lags from each offset."""
    cdef Py_ssize_t group, n
    memset(sums, 0, n_offsets * BLOCK * sizeof(double))
    while start < end:
        n = min(<Py_ssize_t>4 * CHUNK, end - start)  # longer than a chunk, since no value exceeds UNIT
        for group in range(n_offsets):
            add_products(plane + start, plane + start + offsets[group], 1, n, sums + group * BLOCK)
        start += n


cdef void field_chunk(
    const float* level, const float* keep, Py_ssize_t width, float mean_energy, Py_ssize_t n, float_out out
) noexcept nogil:
    """Weight, amplitude, twofold and fourfold direction, polarity and brightness, each times the weight."""
    cdef float unit = <float>1 / sqrtf(mean_energy), floor = <float>0.01 * mean_energy, gain
    cdef Jet jet
    cdef Py_ssize_t x
    for x in range(n):
        jet = jet_at(level + x, 1, width)
        gain = keep[x] * unit / sqrtf(jet.energy + floor)
        out[x] = keep[x]
        out[CHUNK + x] = (jet.energy + floor) * gain
        out[2 * CHUNK + x] = ((jet.dx * jet.dx - jet.dy * jet.dy) + <float>2 * jet.laplace * jet.plus) * gain
        out[3 * CHUNK + x] = <float>2 * (jet.dx * jet.dy + jet.laplace * jet.cross) * gain
        out[4 * CHUNK + x] = (jet.plus * jet.plus - jet.cross * jet.cross) * gain
        out[5 * CHUNK + x] = <float>2 * jet.plus * jet.cross * gain
        out[6 * CHUNK + x] = jet.laplace * fabsf(jet.laplace) * gain
        out[7 * CHUNK + x] = level[x] * unit * keep[x]


cdef inline void pool_row(const float* upper, const float* lower, Py_ssize_t n, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = <float>0.25 * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]))


cdef void field_row(
    const float* level, const float* keep, Py_ssize_t width, float mean_energy, Py_ssize_t n_cells,
    float* out, Py_ssize_t field_stride,
) noexcept nogil:
    cdef float upper[FIELDS * CHUNK]
    cdef float lower[FIELDS * CHUNK]
    cdef Py_ssize_t cell = 0, n, k
    while cell < n_cells:
        n = min(<Py_ssize_t>CHUNK // 2, n_cells - cell)
        field_chunk(level + 2 * cell, keep + 2 * cell, width, mean_energy, 2 * n, upper)
        field_chunk(level + width + 2 * cell, keep + width + 2 * cell, width, mean_energy, 2 * n, lower)
        for k in range(FIELDS):
            pool_row(upper + k * CHUNK, lower + k * CHUNK, n, out + k * field_stride + cell)
        cell += n


cdef inline void binomial5(const float* p, Py_ssize_t step, Py_ssize_t n, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = (p[x - 2 * step] + p[x + 2 * step]) + (
            <float>4 * (p[x - step] + p[x + step]) + <float>6 * p[x]
        )


cdef void envelope_chunk(
    const float* cell, Py_ssize_t stride, Py_ssize_t width, const float* near, Py_ssize_t n, float_out out
) noexcept nogil:
    """How each cell departs from its neighbourhood, in units of the neighbourhood's amplitude."""
    cdef const float* amplitude = cell + stride
    cdef float tiny = 1e-12, per_cell, per_near, level, own, dx, dy, step
    cdef Py_ssize_t x
    for x in range(n):
        per_near = <float>1 / (near[CHUNK + x] + tiny)
        level = near[CHUNK + x] / (near[x] + tiny)
        per_cell = <float>1 / (cell[x] * level + tiny)
        own = near[x] * per_near
        out[x], out[ENVELOPES * CHUNK + x] = 1, <float>UNIT * sqrtf(cell[x])
        out[CHUNK + x] = sqrtf(level) - <float>1
        out[2 * CHUNK + x] = length(near[2 * CHUNK + x], near[3 * CHUNK + x]) * per_near
        out[3 * CHUNK + x] = length(near[4 * CHUNK + x], near[5 * CHUNK + x]) * per_near
        out[4 * CHUNK + x] = amplitude[x] * per_cell - <float>1
        out[5 * CHUNK + x] = fabsf(out[4 * CHUNK + x])
        out[6 * CHUNK + x] = length(
            cell[2 * stride + x] * per_cell - near[2 * CHUNK + x] * per_near,
            cell[3 * stride + x] * per_cell - near[3 * CHUNK + x] * per_near,
        )
        out[7 * CHUNK + x] = length(
            cell[4 * stride + x] * per_cell - near[4 * CHUNK + x] * per_near,
            cell[5 * stride + x] * per_cell - near[5 * CHUNK + x] * per_near,
        )
        out[8 * CHUNK + x] = cell[6 * stride + x] * per_cell - near[6 * CHUNK + x] * per_near
        out[9 * CHUNK + x] = near[6 * CHUNK + x] * per_near
        step = cell[7 * stride + x] * per_cell - near[7 * CHUNK + x] * per_near
        out[10 * CHUNK + x] = step / (<float>1 + fabsf(step))
        # Does the amplitude change along the local direction, or across it?
        dx = (amplitude[x + 1] - amplitude[x - 1]) * own - (cell[x + 1] - cell[x - 1])
        dy = (amplitude[x + width] - amplitude[x - width]) * own - (cell[x + width] - cell[x - width])
        out[11 * CHUNK + x] = (
            ((dx * dx - dy * dy) * near[2 * CHUNK + x] + <float>2 * dx * dy * near[3 * CHUNK + x]) * per_near
        ) / (dx * dx + dy * dy + <float>0.02)


cdef void envelope_band(
    const float* fields, Py_ssize_t stride, Py_ssize_t width, Py_ssize_t start, double* sums
) noexcept nogil:
    cdef float channels[(ENVELOPES + 1) * CHUNK]  # the last holds the gains
    cdef float near[FIELDS * CHUNK]
    cdef float column[CHUNK + 4]
    cdef double table[ENVELOPES * (ENVELOPES + BLOCK)]
    cdef Py_ssize_t end = min(start + BAND, stride - 3 * width), n, k
    memset(table, 0, sizeof(table))
    while start < end:
        n = min(<Py_ssize_t>CHUNK, end - start)
        for k in range(FIELDS):
            binomial5(fields + k * stride + start - 2, width, n + 4, column)
            binomial5(column + 2, 1, n, near + k * CHUNK)
        envelope_chunk(fields + start, stride, width, near, n, channels)
        add_pairs(channels, channels + ENVELOPES * CHUNK, True, ENVELOPES, n, table)
        start += CHUNK
    store_pairs(table, ENVELOPES, sums)
