"""The sums behind one rung of `scale_ladder`.

Planes are walked as flat arrays, so that narrow rungs fill the vector lanes too; `keep` is 0 on the border
and outside the mask. A chunk of pixels is turned into a few dozen bounded channels that stay in cache, and
rounded to 16 bits; the products of all channel pairs are then summed exactly. Each fixed band of pixels
writes its own row of sums.
"""

from cython.parallel cimport prange
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from common cimport band_start, float_out, mirror

cdef enum:
    LANES = 16
    UNIT = 1024  # a channel's 1 in fixed point
    LIMIT = 2816  # its largest size, so that a chunk's products fit 32 bits
    CHUNK = 256
    BAND = 16 * CHUNK
    BORDER = 4  # the reach of the widest difference
    SHAPES = 26  # channels, of which the first is the weight
    ENVELOPES = 12
    FIELDS = 8
    BLOCK = 4  # products summed together, to share loads
    LAG_REACH = 2 * BORDER  # zeros between two rows, so that no lag wraps round

BAND_PIXELS = BAND
FIXED_POINT_UNIT = UNIT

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
    const float* values, const float* weights, Py_ssize_t n, int16_t* out
) noexcept nogil:
    cdef int32_t rounded
    cdef Py_ssize_t x
    for x in range(n):
        # Shifted to be positive, since conversion cuts towards zero.
        rounded = <int32_t>(values[x] * weights[x] * <float>UNIT + <float>(LIMIT + 0.5))
        out[x] = <int16_t>(min(max(rounded, 0), 2 * LIMIT) - LIMIT)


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


cdef void add_pairs(
    const float* channels, const float* weights, int count, Py_ssize_t n, double* table
) noexcept nogil:
    """Add the products of weighted channels to the upper triangle of a table with rows of `count` + BLOCK."""
    cdef int16_t fixed[(SHAPES + BLOCK) * CHUNK]
    cdef int i, j
    memset(fixed + count * CHUNK, 0, BLOCK * CHUNK * sizeof(int16_t))
    for i in range(count):
        to_fixed_point(channels + i * CHUNK, weights, n, fixed + i * CHUNK)
        if n % LANES:
            memset(fixed + i * CHUNK + n, 0, (whole_lanes(n) - n) * sizeof(int16_t))
    for i in range(count):
        j = i
        while j < count:
            add_products(fixed + i * CHUNK, fixed + j * CHUNK, CHUNK, n, table + i * (count + BLOCK) + j)
            j += BLOCK


cdef void store_pairs(const double* table, int count, double* sums) noexcept nogil:
    cdef int i, j
    for i in range(count):
        for j in range(i, count):
            sums[0] = table[i * (count + BLOCK) + j]
            sums += 1


def resample_rows(
    const float[:, ::1] plane, const int[:, ::1] rows, const float[:, ::1] taps, float[:, ::1] out,
    int n_threads,
):
    """out[y] = sum of taps[y, k] * plane[rows[y, k]]. The number of taps is a multiple of 4."""
    cdef Py_ssize_t y
    for y in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        mix_rows(&plane[0, 0], plane.shape[1], &rows[y, 0], &taps[y, 0], taps.shape[1], &out[y, 0])


cdef void mix_rows(
    const float* plane, Py_ssize_t width, const int* rows, const float* taps, Py_ssize_t n_taps, float_out out
) noexcept nogil:
    cdef const float *a
    cdef const float *b
    cdef const float *c
    cdef const float *d
    cdef Py_ssize_t k, x
    memset(out, 0, width * sizeof(float))
    for k in range(0, n_taps, 4):
        a, b = plane + rows[k] * width, plane + rows[k + 1] * width
        c, d = plane + rows[k + 2] * width, plane + rows[k + 3] * width
        for x in range(width):
            out[x] += (taps[k] * a[x] + taps[k + 1] * b[x]) + (taps[k + 2] * c[x] + taps[k + 3] * d[x])


def multiply(const float[:, ::1] rows, const float[:, ::1] matrix, float[:, ::1] out):
    """out = rows @ matrix, summed in a fixed order."""
    cdef Py_ssize_t i, k, x
    cdef const float* line
    cdef float* sums
    cdef float value
    with nogil:
        memset(&out[0, 0], 0, out.shape[0] * out.shape[1] * sizeof(float))
        for k in range(matrix.shape[0]):
            for i in range(rows.shape[0]):
                line, sums, value = &matrix[k, 0], &out[i, 0], rows[i, k]
                for x in range(matrix.shape[1]):
                    sums[x] += value * line[x]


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
    for k in range(3 * gap):
        row[-1 - k] = row[mirror(-1 - k, width)]
        row[width + k] = row[mirror(width + k, width)]
    for k in range(7):
        taps[k] = padded + k * gap
    binomial(taps, out, width)


def smooth_levels(float[:, :, ::1] levels, float[:, ::1] scratch):
    """Fill levels 1 to 3: each is the last under a 7-tap binomial whose taps lie 1, 2 and 4 apart.

    `scratch` has a row of width + 24 for each thread.
    """
    cdef Py_ssize_t height = levels.shape[1], width = levels.shape[2], level, band, y
    cdef int n_bands = scratch.shape[0]
    for level in range(3):
        for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
            for y in range(band_start(band, n_bands, height), band_start(band + 1, n_bands, height)):
                smooth_row(
                    &levels[level, 0, 0], height, width, y, 1 << level, &scratch[band, 0],
                    &levels[level + 1, y, 0],
                )


cdef struct Rung:
    const float* level[4]
    const float* keep
    Py_ssize_t width, first, end


cdef Rung rung_of(const float[:, :, ::1] levels, const float[:, ::1] keep):
    cdef Rung rung
    cdef int k
    for k in range(4):
        rung.level[k] = &levels[k, 0, 0]
    rung.keep, rung.width = &keep[0, 0], keep.shape[1]
    rung.first = BORDER * (rung.width + 1)
    rung.end = keep.shape[0] * rung.width - rung.first
    return rung


cdef inline void add_jet_energies(
    const float* level, Py_ssize_t across, Py_ssize_t down, const float* keep, Py_ssize_t n, float_out out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] += keep[x] * jet_at(level + x, across, down).energy


cdef void energy_band(Rung* rung, Py_ssize_t start, double* sums) noexcept nogil:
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


def energies(const float[:, :, ::1] levels, const float[:, ::1] keep, double[:, ::1] sums, int n_threads):
    """For each band: the pixel count, three jet energies, and the squares of level 0 less levels 3 and 1."""
    cdef Rung rung = rung_of(levels, keep)
    cdef Py_ssize_t band
    for band in prange(sums.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        energy_band(&rung, rung.first + band * BAND, &sums[band, 0])


cdef void unit_jets(
    const float* level, Py_ssize_t across, Py_ssize_t down, float mean_energy, Py_ssize_t n, float_out unit,
    float_out out,
) noexcept nogil:
    """Six channels of one level, and its gradient, saddle and doubled gradient angle at nearly unit size."""
    cdef float floor = <float>0.1 * mean_energy, per_mean = <float>1 / mean_energy
    cdef float gain, dx, dy, plus, cross, slope, shrink, cosine, sine
    cdef Jet jet
    cdef Py_ssize_t x
    for x in range(n):
        jet = jet_at(level + x, across, down)
        gain = <float>1 / sqrtf(jet.energy + floor)
        dx, dy, plus, cross = jet.dx * gain, jet.dy * gain, jet.plus * gain, jet.cross * gain
        slope = length(dx, dy)
        shrink = <float>1 / (slope + <float>0.1)
        cosine, sine = (dx * dx - dy * dy) * shrink, <float>2 * dx * dy * shrink
        unit[x], unit[CHUNK + x] = dx, dy
        unit[2 * CHUNK + x], unit[3 * CHUNK + x] = plus, cross
        unit[4 * CHUNK + x], unit[5 * CHUNK + x] = cosine, sine
        out[x] = jet.laplace * gain
        out[CHUNK + x] = sqrtf(sqrtf(jet.energy * per_mean)) - <float>1
        out[2 * CHUNK + x] = slope
        out[3 * CHUNK + x] = fabsf(jet.laplace * gain)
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
    cdef float channels[SHAPES * CHUNK]
    cdef float unit[3][6 * CHUNK]
    cdef double table[SHAPES * (SHAPES + BLOCK)]
    cdef Py_ssize_t end = min(start + BAND, rung.end), n, x, k
    cdef const float* fine
    cdef const float* keep
    memset(table, 0, sizeof(table))
    for x in range(CHUNK):
        channels[x] = 1
    while start < end:
        n = min(<Py_ssize_t>CHUNK, end - start)
        fine, keep = rung.level[0] + start, rung.keep + start
        # The coarsest level keeps its first two channels: the agreements overwrite the rest.
        for k in range(3):
            unit_jets(
                rung.level[k] + start, 1 << k, rung.width << k, energy[k], n, unit[k],
                channels + (1 + 6 * k) * CHUNK,
            )
        for k in range(3):
            agreement(unit[0] + 2 * k * CHUNK, unit[1] + 2 * k * CHUNK, n, channels + (15 + k) * CHUNK)
        agreement(unit[0] + 2 * CHUNK, unit[1] + 4 * CHUNK, n, channels + 18 * CHUNK)
        agreement(unit[0] + 4 * CHUNK, unit[1] + 2 * CHUNK, n, channels + 19 * CHUNK)
        agreement(unit[1], unit[2], n, channels + 20 * CHUNK)
        squashed_difference(fine, rung.level[3] + start, energy[3], n, channels + 21 * CHUNK)
        ring_channels(fine, rung.width, <float>2 / sqrtf(energy[3]), n, channels + 22 * CHUNK)
        add_pairs(channels, keep, SHAPES, n, table)
        squashed_difference(fine, rung.level[1] + start, energy[4], n, unit[0])
        to_fixed_point(unit[0], keep, n, ripple + start)
        start += CHUNK
    store_pairs(table, SHAPES, sums)


def shape_products(
    const float[:, :, ::1] levels, const float[:, ::1] keep, const float[::1] energy, int16_t[:, ::1] ripple,
    double[:, ::1] sums, int n_threads,
):
    """For each band, the upper triangle of products of the local shape channels. `energy` holds the five means.

    `ripple`, zeroed by the caller, receives the squashed finest band.
    """
    cdef Rung rung = rung_of(levels, keep)
    cdef Py_ssize_t band
    for band in prange(sums.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        shape_band(&rung, rung.first + band * BAND, &energy[0], &ripple[0, 0], &sums[band, 0])


cdef void lag_band(
    const int16_t* plane, Py_ssize_t start, Py_ssize_t end, const Py_ssize_t* offsets, Py_ssize_t n_offsets,
    double* sums,
) noexcept nogil:
    cdef Py_ssize_t group, n
    memset(sums, 0, n_offsets * BLOCK * sizeof(double))
    while start < end:
        n = min(<Py_ssize_t>4 * CHUNK, end - start)  # longer than a chunk, since no value exceeds UNIT
        for group in range(n_offsets):
            add_products(plane + start, plane + start + offsets[group], 1, n, sums + group * BLOCK)
        start += n


def lag_products(
    const int16_t[:, ::1] plane, const Py_ssize_t[::1] offsets, double[:, ::1] sums, int n_threads
):
    """For each band, the plane times itself at four consecutive flat lags from each offset.

    The plane has the rung's zero border, and LAG_REACH more rows of zeros below.
    """
    cdef Py_ssize_t width = plane.shape[1], first = BORDER * (width + 1), band, start
    cdef Py_ssize_t end = (plane.shape[0] - LAG_REACH) * width - first
    for band in prange(sums.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        start = first + band * BAND
        lag_band(&plane[0, 0], start, min(start + BAND, end), &offsets[0], offsets.shape[0], &sums[band, 0])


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
    const float* level, const float* keep, Py_ssize_t width, float mean_energy, Py_ssize_t n_cells, float* out,
    Py_ssize_t field_stride,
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


def pool_fields(
    const float[:, ::1] level, const float[:, ::1] keep, float mean_energy, float[:, :, ::1] fields,
    int n_threads,
):
    """Average eight fields over 2x2 cells. `fields` keeps a zero frame: 3 rows and 1 column on each side."""
    cdef Py_ssize_t y, stride = fields.shape[1] * fields.shape[2]
    for y in prange(fields.shape[1] - 6, nogil=True, num_threads=n_threads, schedule="static"):
        field_row(
            &level[BORDER + 2 * y, BORDER], &keep[BORDER + 2 * y, BORDER], level.shape[1], mean_energy,
            fields.shape[2] - 2, &fields[0, 3 + y, 1], stride,
        )


def pool_again(const float[:, :, ::1] fields, float[:, :, ::1] out):
    """Average framed fields over 2x2 cells. An odd last cell pairs with the frame."""
    cdef Py_ssize_t k, y
    with nogil:
        for k in range(FIELDS):
            for y in range(out.shape[1] - 6):
                pool_row(&fields[k, 3 + 2 * y, 1], &fields[k, 4 + 2 * y, 1], out.shape[2] - 2, &out[k, 3 + y, 1])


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
        out[x], out[ENVELOPES * CHUNK + x] = 1, sqrtf(cell[x])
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
    cdef float channels[(ENVELOPES + 1) * CHUNK]  # the last holds the weights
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
        add_pairs(channels, channels + ENVELOPES * CHUNK, ENVELOPES, n, table)
        start += CHUNK
    store_pairs(table, ENVELOPES, sums)


def envelope_products(const float[:, :, ::1] fields, double[:, ::1] sums, int n_threads):
    """For each band, the upper triangle of products of the envelope channels of framed fields."""
    cdef Py_ssize_t width = fields.shape[2], stride = fields.shape[1] * width, band
    for band in prange(sums.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        envelope_band(&fields[0, 0, 0], stride, width, 3 * width + band * BAND, &sums[band, 0])
