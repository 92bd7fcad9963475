# The channels of a rung: what its pixels, and blocks of them, contribute to the sums.
#
# Planes are walked as flat arrays, so that narrow rungs fill the vector lanes too; `keep` is 0 on the border
# and outside the mask. A chunk of pixels is turned into a few dozen bounded channels that stay in cache, and
# rounded to 16 bits. The constants in the formulas are part of the trained network: none can change alone.
#
# In the comments, g = dx + i dy is a level's gradient, s = plus + i cross its saddle, L its Laplacian, and
# e = |g|² + |s|² + L² their energy. <a, b> is the real part of a times the conjugate of b.
# Reference: `jet`, `shape_channels` and `envelope_statistics` in tests/reference/ladder.py.

cdef enum:  # the energies, after the e of levels 0, 1 and 2
    WIDE_ENERGY = 3  # (level 0 - level 3)²
    NARROW_ENERGY = 4  # (level 0 - level 1)²

cdef enum:  # what a pixel's contrast is measured against: rows of `Rung.scales`, made from mean energies
    MEAN_ENERGY = 0  # one for each of the ENERGIES
    PER_MEAN_ENERGY = ENERGIES  # 1 / mean e, for levels 0, 1 and 2
    RING_GAIN = PER_MEAN_ENERGY + 3  # 2 / √(mean wide energy)
    SCALES = RING_GAIN + 1

cdef enum:  # the shape channels of one level, with g, s and L divided by √(e + 0.1 mean e)
    LAPLACIAN = 0  # L
    CONTRAST = 1  # (e / mean e)^¼ - 1
    SLOPE = 2  # |g|
    CURVATURE = 3  # |L|
    SADDLE_SIZE = 4  # |s|
    ALIGNMENT = 5  # <s, d>, where d = g² / (|g| + 0.1) has the gradient's angle doubled, as s has
    LEVEL_CHANNELS = 6

cdef enum:  # where a level's g, s and d lie in its `vectors`: the real part, then the imaginary
    GRADIENT = 0
    SADDLE = 2 * CHUNK
    DOUBLED = 4 * CHUNK
    VECTORS = 6 * CHUNK

cdef enum:  # the shape channels, after the weight
    LEVEL_0 = 1
    LEVEL_1 = LEVEL_0 + LEVEL_CHANNELS
    LEVEL_2 = LEVEL_1 + LEVEL_CHANNELS  # LAPLACIAN and CONTRAST only
    G0_G1 = LEVEL_2 + 2  # <g of level 0, g of level 1>, and so on
    S0_S1 = G0_G1 + 1
    D0_D1 = G0_G1 + 2
    S0_D1 = G0_G1 + 3
    D0_S1 = G0_G1 + 4
    G1_G2 = G0_G1 + 5
    BRIGHTNESS = G0_G1 + 6  # level 0 - level 3, squashed
    RING_BALANCE = BRIGHTNESS + 1  # the mean of 8 soft signs on a circle of radius 3
    RING_UNIFORMITY = BRIGHTNESS + 2  # the mean product of neighbouring signs
    RING_SYMMETRY = BRIGHTNESS + 3  # and of opposite ones
    RING_STRENGTH = BRIGHTNESS + 4  # the balance, squared

cdef enum:  # the fields that are pooled onto blocks, times the weight, in units of √(mean e)
    WEIGHT = 0
    AMPLITUDE = 1  # a = √(e + 0.01 mean e)
    TWOFOLD = 2  # (g² + 2 L s) / a: two fields
    FOURFOLD = 4  # s² / a: two fields
    POLARITY = 6  # L |L| / a
    GREY = 7  # level 0
    FIELDS = 8

cdef enum:  # the envelope channels, after the weight; "near" is a 5x5 binomial mean of blocks
    NEAR_AMPLITUDE = 1  # √(near a) - 1; all the others are in units of near a
    NEAR_TWOFOLD = 2  # lengths
    NEAR_FOURFOLD = 3
    AMPLITUDE_STEP = 4  # a step is the block's field less the near one
    AMPLITUDE_STEP_SIZE = 5
    TWOFOLD_STEP = 6  # lengths
    FOURFOLD_STEP = 7
    POLARITY_STEP = 8
    NEAR_POLARITY = 9
    GREY_STEP = 10  # squashed
    RISE_ALIGNMENT = 11  # does the amplitude change along the near direction, or across it?

cdef enum:
    LIMIT = 2816  # a channel's largest size in fixed point, so that a chunk's products fit 32 bits
    FRAME_ROWS = 3  # zeros above and below the blocks: a flat walk of 5x5 windows reads into the third
    FRAME_COLUMNS = 1  # and on either side, so that two lie between rows

cdef extern from *:
    ctypedef int16_t* int16_out "int16_t* __restrict"

cdef struct Jet:
    float dx, dy, laplace, plus, cross, energy


cdef inline Jet jet_at(const float* p, Py_ssize_t across, Py_ssize_t down) noexcept nogil:
    """g, L and s from nearly isotropic 3x3 differences."""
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


cdef inline float clipped(float x, float least, float most) noexcept nogil:
    x = x if x < most else most
    return x if x > least else least


cdef inline int16_t fixed(float value, float gain) noexcept nogil:
    """value * gain, rounded while positive, since conversion cuts towards zero."""
    return <int16_t>(<int32_t>(value * gain + <float>(LIMIT + 0.5)) - LIMIT)


cdef inline int16_t fixed_within_limit(float value, float gain) noexcept nogil:
    return <int16_t>(min(max(<int32_t>(value * gain + <float>(LIMIT + 0.5)), 0), 2 * LIMIT) - LIMIT)


cdef inline float squashed(float x, float mean_square) noexcept nogil:
    return x / sqrtf(x * x + mean_square)


cdef inline void add_jet_energies(
    const float* level, Py_ssize_t across, Py_ssize_t down, const float* keep, Py_ssize_t n, float_out out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] += keep[x] * jet_at(level + x, across, down).energy


cdef void add_energies(
    const Rung* rung, Py_ssize_t start, Py_ssize_t n, float_out out, Py_ssize_t stride
) noexcept nogil:
    """Add each energy of n pixels from `start` to its row of `out`."""
    cdef const float* keep = rung.keep + start
    cdef float wide, narrow
    cdef Py_ssize_t k, x
    for k in range(3):
        add_jet_energies(rung.level[k] + start, 1 << k, rung.width << k, keep, n, out + k * stride)
    for x in range(n):
        wide = rung.level[0][start + x] - rung.level[3][start + x]
        narrow = rung.level[0][start + x] - rung.level[1][start + x]
        out[WIDE_ENERGY * stride + x] += keep[x] * wide * wide
        out[NARROW_ENERGY * stride + x] += keep[x] * narrow * narrow


cdef void fill_scales(const float* means, Py_ssize_t n, Py_ssize_t pitch, float* out) noexcept nogil:
    """The scales of n pixels that share their mean energies."""
    cdef float scales[SCALES]
    cdef Py_ssize_t k, x
    memcpy(scales + MEAN_ENERGY, means, ENERGIES * sizeof(float))
    for k in range(3):
        scales[PER_MEAN_ENERGY + k] = <float>1 / means[k]
    scales[RING_GAIN] = <float>2 / sqrtf(means[WIDE_ENERGY])
    for k in range(SCALES):
        for x in range(n):
            out[k * pitch + x] = scales[k]


cdef void share_scales(Rung* rung) noexcept nogil:
    """Measure every pixel against `rung.energy`."""
    rung.scale_pitch, rung.local = CHUNK + LANES, False
    fill_scales(rung.energy, CHUNK, rung.scale_pitch, rung.scales)


cdef inline const float* scale_at(const Rung* rung, int scale, Py_ssize_t start) noexcept nogil:
    """One of the scales, for a chunk of pixels from `start`."""
    cdef const float* scales = rung.scales + scale * rung.scale_pitch
    cdef Py_ssize_t y
    if not rung.local:
        return scales
    y = (start - rung.first) // rung.width
    return scales + rung.cell_rows[y] * SCALES * rung.scale_pitch + (start - rung.first - y * rung.width)


cdef always_inlined level_channels(
    const Rung* rung, int level, Py_ssize_t start, Py_ssize_t n, const float* gains, float_out vectors,
    int16_out out,
) noexcept nogil:
    """One level's own channels, and its `vectors`. Level 2 stops after g and two channels."""
    cdef const float* pixels = rung.level[level] + start
    cdef Py_ssize_t across = 1 << level, down = rung.width << level, x
    cdef const float* mean = scale_at(rung, MEAN_ENERGY + level, start)
    cdef const float* per_mean = scale_at(rung, PER_MEAN_ENERGY + level, start)
    cdef float most = <float>(1 + <double>LIMIT / UNIT) ** 4 * rung.one  # no other channel can pass the limit
    cdef float gain, dx, dy, plus, cross, slope, shrink, cosine, sine
    cdef float laplacians[CHUNK]
    cdef float contrasts[CHUNK]
    cdef float norms[CHUNK]
    cdef Jet jet
    # Three loops: one long chain of roots and divisions would leave the divider waiting.
    for x in range(n):
        jet = jet_at(pixels + x, across, down)
        vectors[GRADIENT + x], vectors[GRADIENT + CHUNK + x], laplacians[x] = jet.dx, jet.dy, jet.laplace
        contrasts[x] = sqrtf(min(jet.energy * per_mean[x], most))
        norms[x] = sqrtf(jet.energy + <float>0.1 * mean[x])
        if level < 2:
            vectors[SADDLE + x], vectors[SADDLE + CHUNK + x] = jet.plus, jet.cross
    for x in range(n):
        gain = <float>1 / norms[x]
        vectors[GRADIENT + x] *= gain
        vectors[GRADIENT + CHUNK + x] *= gain
        out[LAPLACIAN * PITCH + x] = fixed(laplacians[x] * gain, gains[x])
        out[CONTRAST * PITCH + x] = fixed(sqrtf(contrasts[x]) - <float>1, gains[x])
        if level < 2:
            out[CURVATURE * PITCH + x] = fixed(fabsf(laplacians[x] * gain), gains[x])
            vectors[SADDLE + x] *= gain
            vectors[SADDLE + CHUNK + x] *= gain
    for x in range(n if level < 2 else 0):
        dx, dy = vectors[GRADIENT + x], vectors[GRADIENT + CHUNK + x]
        plus, cross = vectors[SADDLE + x], vectors[SADDLE + CHUNK + x]
        slope = length(dx, dy)
        shrink = <float>1 / (slope + <float>0.1)
        cosine, sine = (dx * dx - dy * dy) * shrink, <float>2 * dx * dy * shrink
        vectors[DOUBLED + x], vectors[DOUBLED + CHUNK + x] = cosine, sine
        out[SLOPE * PITCH + x] = fixed(slope, gains[x])
        out[SADDLE_SIZE * PITCH + x] = fixed(length(plus, cross), gains[x])
        out[ALIGNMENT * PITCH + x] = fixed(plus * cosine + cross * sine, gains[x])


cdef inline float agreement(const float* a, const float* b) noexcept nogil:
    """<a, b>."""
    return a[0] * b[0] + a[CHUNK] * b[CHUNK]


cdef not_inlined agreement_channels(
    const Rung* rung, Py_ssize_t start, Py_ssize_t n, const float* gains, const float* vectors, int16_out out,
    int16_out ripple,
) noexcept nogil:
    """And the squashed differences, whose roots and divisions run beside these products."""
    cdef const float* fine = rung.level[0] + start
    cdef const float* middle = rung.level[1] + start
    cdef const float* coarse = rung.level[3] + start
    cdef const float* v0 = vectors
    cdef const float* v1 = vectors + VECTORS
    cdef const float* v2 = vectors + 2 * VECTORS
    cdef const float* wide = scale_at(rung, MEAN_ENERGY + WIDE_ENERGY, start)
    cdef const float* narrow = scale_at(rung, MEAN_ENERGY + NARROW_ENERGY, start)
    cdef Py_ssize_t x
    for x in range(n):
        out[BRIGHTNESS * PITCH + x] = fixed(squashed(fine[x] - coarse[x], wide[x]), gains[x])
        out[G0_G1 * PITCH + x] = fixed(agreement(v0 + GRADIENT + x, v1 + GRADIENT + x), gains[x])
        out[G1_G2 * PITCH + x] = fixed(agreement(v1 + GRADIENT + x, v2 + GRADIENT + x), gains[x])
        out[WEIGHT * PITCH + x] = <int16_t>gains[x]
    for x in range(n):
        ripple[x] = fixed(squashed(fine[x] - middle[x], narrow[x]), gains[x])
        out[S0_S1 * PITCH + x] = fixed(agreement(v0 + SADDLE + x, v1 + SADDLE + x), gains[x])
        out[D0_D1 * PITCH + x] = fixed(agreement(v0 + DOUBLED + x, v1 + DOUBLED + x), gains[x])
        out[S0_D1 * PITCH + x] = fixed(agreement(v0 + SADDLE + x, v1 + DOUBLED + x), gains[x])
        out[D0_S1 * PITCH + x] = fixed(agreement(v0 + DOUBLED + x, v1 + SADDLE + x), gains[x])


cdef inline float soft_sign(const float* p, Py_ssize_t offset, float gain, float one) noexcept nogil:
    return clipped(((p + offset)[0] - p[0]) * gain, -one, one)


cdef not_inlined ring_channels(
    const Rung* rung, Py_ssize_t start, Py_ssize_t n, const float* gains, int16_out out
) noexcept nogil:
    """A soft local binary pattern: s0 to s7 are the clipped steps to a circle, in order round it."""
    cdef const float* ring_gain = scale_at(rung, RING_GAIN, start)
    cdef float one = rung.one, gain, s0, s1, s2, s3, s4, s5, s6, s7
    cdef float balance[CHUNK]
    cdef float uniformity[CHUNK]
    cdef float symmetry[CHUNK]
    cdef const float* p
    cdef Py_ssize_t width = rung.width, x
    for x in range(n):
        p, gain = rung.level[0] + start + x, ring_gain[x]
        s0, s4 = soft_sign(p, 3, gain, one), soft_sign(p, -3, gain, one)
        s2, s6 = soft_sign(p, 3 * width, gain, one), soft_sign(p, -3 * width, gain, one)
        s1, s5 = soft_sign(p, 2 * width + 2, gain, one), soft_sign(p, -2 * width - 2, gain, one)
        s3, s7 = soft_sign(p, 2 * width - 2, gain, one), soft_sign(p, 2 - 2 * width, gain, one)
        balance[x] = <float>0.125 * (((s0 + s4) + (s2 + s6)) + ((s1 + s5) + (s3 + s7)))
        uniformity[x] = <float>0.125 * ((s0 * (s1 + s7) + s4 * (s3 + s5)) + (s2 * (s1 + s3) + s6 * (s5 + s7)))
        symmetry[x] = <float>0.25 * ((s0 * s4 + s2 * s6) + (s1 * s5 + s3 * s7))
    for x in range(n):
        out[RING_BALANCE * PITCH + x] = fixed(balance[x], gains[x])
        out[RING_UNIFORMITY * PITCH + x] = fixed(uniformity[x], gains[x])
        out[RING_SYMMETRY * PITCH + x] = fixed(symmetry[x], gains[x])
        out[RING_STRENGTH * PITCH + x] = fixed(balance[x] * balance[x], gains[x])


cdef not_inlined shape_chunk(const Rung* rung, Py_ssize_t start, Py_ssize_t n, int16_t* out) noexcept nogil:
    """The shape channels of n <= CHUNK pixels, PITCH apart in `out`; and their part of `rung.ripple`."""
    cdef float vectors[3 * VECTORS]
    cdef float gains[CHUNK]
    cdef Py_ssize_t x
    for x in range(n):
        gains[x] = <float>UNIT * rung.keep[start + x]
    ring_channels(rung, start, n, gains, out)
    level_channels(rung, 0, start, n, gains, vectors, out + LEVEL_0 * PITCH)
    level_channels(rung, 1, start, n, gains, vectors + VECTORS, out + LEVEL_1 * PITCH)
    level_channels(rung, 2, start, n, gains, vectors + 2 * VECTORS, out + LEVEL_2 * PITCH)
    agreement_channels(rung, start, n, gains, vectors, out, rung.ripple + start)


cdef always_inlined field_chunk(
    const Rung* rung, Py_ssize_t start, Py_ssize_t n, const float* mean, bint add, float_out out
) noexcept nogil:
    """Write the fields of n pixels, or add them to those of the row above."""
    cdef const float* level = rung.level[0] + start
    cdef const float* keep = rung.keep + start
    cdef float unit = <float>1 / sqrtf(rung.energy[0]), floor, gain
    cdef float fields[FIELDS]
    cdef Py_ssize_t width = rung.width, x, k
    cdef Jet jet
    for x in range(n):
        jet, floor = jet_at(level + x, 1, width), <float>0.01 * mean[x]
        gain = keep[x] * unit / sqrtf(jet.energy + floor)
        fields[WEIGHT] = keep[x]
        fields[AMPLITUDE] = (jet.energy + floor) * gain
        fields[TWOFOLD] = ((jet.dx * jet.dx - jet.dy * jet.dy) + <float>2 * jet.laplace * jet.plus) * gain
        fields[TWOFOLD + 1] = <float>2 * (jet.dx * jet.dy + jet.laplace * jet.cross) * gain
        fields[FOURFOLD] = (jet.plus * jet.plus - jet.cross * jet.cross) * gain
        fields[FOURFOLD + 1] = <float>2 * jet.plus * jet.cross * gain
        fields[POLARITY] = jet.laplace * fabsf(jet.laplace) * gain
        fields[GREY] = level[x] * unit * keep[x]
        for k in range(FIELDS):
            out[k * CHUNK + x] = out[k * CHUNK + x] + fields[k] if add else fields[k]


cdef inline void pool_row(const float* upper, const float* lower, Py_ssize_t n, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = <float>0.25 * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]))


cdef not_inlined pool_pixels(const Rung* rung, Py_ssize_t y, float_out out) noexcept nogil:
    """Row y of the finest blocks, from the fields of two rows of pixels."""
    cdef float columns[FIELDS * CHUNK]
    cdef Py_ssize_t start = rung.first + 2 * y * rung.width, stride = rung.blocks[0].stride, block = 0
    cdef Py_ssize_t n, n_pixels, k, x
    cdef const float* mean
    while block < rung.blocks[0].columns:
        n = min(<Py_ssize_t>CHUNK // 2, rung.blocks[0].columns - block)
        n_pixels = (2 * n + 7) // 8 * 8  # whole vectors, since single pixels would take as long each
        mean = scale_at(rung, MEAN_ENERGY, start + 2 * block)
        field_chunk(rung, start + 2 * block, n_pixels, mean, False, columns)
        field_chunk(rung, start + 2 * block + rung.width, n_pixels, mean, True, columns)
        for x in range(n):
            for k in range(FIELDS):
                out[k * stride + block + x] = <float>0.25 * (
                    columns[k * CHUNK + 2 * x] + columns[k * CHUNK + 2 * x + 1]
                )
        block += n


cdef void block_row(Rung* rung, int pooling, Py_ssize_t framed_y, float* _) noexcept nogil:
    """One row of a pooling's fields, counted from the top of their frame."""
    cdef const Blocks* blocks = rung.blocks + pooling
    cdef const Blocks* finer
    cdef float* out = blocks.fields + framed_y * blocks.width
    cdef const float* upper
    cdef Py_ssize_t y = framed_y - FRAME_ROWS, k
    if not 0 <= y < blocks.rows:
        for k in range(FIELDS):
            memset(out + k * blocks.stride, 0, blocks.width * sizeof(float))
        return
    for k in range(FIELDS):
        out[k * blocks.stride] = out[k * blocks.stride + blocks.width - 1] = 0
    if pooling == 0:
        pool_pixels(rung, y, out + FRAME_COLUMNS)
        return
    finer = blocks - 1
    for k in range(FIELDS):
        upper = finer.fields + k * finer.stride + (FRAME_ROWS + 2 * y) * finer.width + FRAME_COLUMNS
        pool_row(upper, upper + finer.width, blocks.columns, out + k * blocks.stride + FRAME_COLUMNS)


cdef Py_ssize_t size_blocks(Py_ssize_t height, Py_ssize_t width, Blocks* blocks) noexcept nogil:
    """Set the sizes of a rung's poolings, and return how many floats their fields take."""
    cdef Py_ssize_t rows = height - 2 * BORDER, columns = width - 2 * BORDER, total = 0, k
    for k in range(POOLINGS):
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
        width = columns + 2 * FRAME_COLUMNS
        blocks[k] = Blocks(NULL, rows, columns, width, (rows + 2 * FRAME_ROWS) * width)
        total += FIELDS * blocks[k].stride
    return total


cdef void pool(Rung* rung) noexcept nogil:
    """Fill `rung.blocks`, which take the place of levels 1 to 3."""
    cdef float* place = rung.work
    cdef int k
    size_blocks(rung.height, rung.width, rung.blocks)
    for k in range(POOLINGS):
        rung.blocks[k].fields = place
        place += FIELDS * rung.blocks[k].stride
        for_each(block_row, rung, k, rung.blocks[k].rows + 2 * FRAME_ROWS)


cdef inline void binomial5(const float* p, Py_ssize_t step, Py_ssize_t n, float_out out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = (p[x - 2 * step] + p[x + 2 * step]) + (
            <float>4 * (p[x - step] + p[x + step]) + <float>6 * p[x]
        )


cdef not_inlined envelope_channels(
    const float* block, Py_ssize_t stride, Py_ssize_t width, const float* near, Py_ssize_t n, float_out out
) noexcept nogil:
    """How each block departs from its neighbourhood. Fields lie `stride` apart in `block`, CHUNK in `near`."""
    cdef const float* weight = block + WEIGHT * stride
    cdef const float* amplitude = block + AMPLITUDE * stride
    cdef const float* twofold = near + TWOFOLD * CHUNK
    cdef const float* fourfold = near + FOURFOLD * CHUNK
    cdef float tiny = 1e-12, per_block, per_near, level, per_level, dx, dy, step
    cdef Py_ssize_t x
    for x in range(n):
        per_near = <float>1 / (near[AMPLITUDE * CHUNK + x] + tiny)
        level = near[AMPLITUDE * CHUNK + x] / (near[WEIGHT * CHUNK + x] + tiny)
        per_block = <float>1 / (weight[x] * level + tiny)
        per_level = near[WEIGHT * CHUNK + x] * per_near
        out[WEIGHT * CHUNK + x] = 1
        out[NEAR_AMPLITUDE * CHUNK + x] = sqrtf(level) - <float>1
        out[NEAR_TWOFOLD * CHUNK + x] = length(twofold[x], twofold[CHUNK + x]) * per_near
        out[NEAR_FOURFOLD * CHUNK + x] = length(fourfold[x], fourfold[CHUNK + x]) * per_near
        step = amplitude[x] * per_block - <float>1
        out[AMPLITUDE_STEP * CHUNK + x] = step
        out[AMPLITUDE_STEP_SIZE * CHUNK + x] = fabsf(step)
        out[TWOFOLD_STEP * CHUNK + x] = length(
            block[TWOFOLD * stride + x] * per_block - twofold[x] * per_near,
            block[(TWOFOLD + 1) * stride + x] * per_block - twofold[CHUNK + x] * per_near,
        )
        out[FOURFOLD_STEP * CHUNK + x] = length(
            block[FOURFOLD * stride + x] * per_block - fourfold[x] * per_near,
            block[(FOURFOLD + 1) * stride + x] * per_block - fourfold[CHUNK + x] * per_near,
        )
        out[POLARITY_STEP * CHUNK + x] = (
            block[POLARITY * stride + x] * per_block - near[POLARITY * CHUNK + x] * per_near
        )
        out[NEAR_POLARITY * CHUNK + x] = near[POLARITY * CHUNK + x] * per_near
        step = block[GREY * stride + x] * per_block - near[GREY * CHUNK + x] * per_near
        out[GREY_STEP * CHUNK + x] = step / (<float>1 + fabsf(step))
        # The rise r = dx + i dy, less what a change of weight explains; then <r², twofold> / (|r|² + 0.02).
        dx = (amplitude[x + 1] - amplitude[x - 1]) * per_level - (weight[x + 1] - weight[x - 1])
        dy = (amplitude[x + width] - amplitude[x - width]) * per_level - (weight[x + width] - weight[x - width])
        out[RISE_ALIGNMENT * CHUNK + x] = (
            ((dx * dx - dy * dy) * twofold[x] + <float>2 * dx * dy * twofold[CHUNK + x]) * per_near
        ) / (dx * dx + dy * dy + <float>0.02)


cdef not_inlined envelope_chunk(
    const Blocks* blocks, Py_ssize_t start, Py_ssize_t n, const float* units, int16_out out
) noexcept nogil:
    """The envelope channels of n <= CHUNK blocks, times the roots of their weights, PITCH apart in `out`.

    `units` is NULL, or for each block (the rung's mean e / the block's own mean e)^¼.
    """
    cdef float channels[ENVELOPES * CHUNK]
    cdef float near[FIELDS * CHUNK]
    cdef float columns[CHUNK + 4]
    cdef float gains[CHUNK]
    cdef Py_ssize_t k, x
    for k in range(FIELDS):
        binomial5(blocks.fields + k * blocks.stride + start - 2, blocks.width, n + 4, columns)
        binomial5(columns + 2, 1, n, near + k * CHUNK)
    envelope_channels(blocks.fields + start, blocks.stride, blocks.width, near, n, channels)
    for x in range(n if units else 0):
        channels[NEAR_AMPLITUDE * CHUNK + x] = (channels[NEAR_AMPLITUDE * CHUNK + x] + <float>1) * units[x] - <float>1
    for x in range(n):
        gains[x] = <float>UNIT * sqrtf(blocks.fields[WEIGHT * blocks.stride + start + x])
    for k in range(ENVELOPES):
        for x in range(n):
            out[k * PITCH + x] = fixed_within_limit(channels[k * CHUNK + x], gains[x])
