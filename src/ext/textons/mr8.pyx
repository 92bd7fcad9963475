"""The MR8 responses, by overlap-save convolution on tiles.

A bar filter is even and an edge filter odd, so bar + i·edge has a real spectrum, and one complex inverse
transform gives both responses. The maxima over orientations are taken while a strip is still in the cache.

A tile is stored as strips of 8 lanes. A strip's row is 8 real parts, then 8 imaginary parts, and transforms
run down the rows, so that every step is a whole-vector operation. Each pass hands its result on transposed.
Reference: `mr8` in tests/reference/textons.py.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport fabsf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from common cimport cache_line, float_out, mirror

cdef enum:
    LANES = 8
    ROW = 2 * LANES
    REACH = 24  # of the filters, and so a tile's margin
    ORIENTATIONS = 6
    SCALES = 3
    ISOTROPIC = 2  # filters: the Gaussian and its Laplacian
    TILES = 3  # in a thread's scratch: the spectrum, one response and the largest so far; then one strip

cdef struct Axis:
    Py_ssize_t size
    const int32_t* reversed  # each index with its bits reversed
    const float* roots  # the cosine and sine of 2πk / size


cdef inline void butterfly(
    float_out a, float_out b, float_out c, float_out d, const float* roots, Py_ssize_t k, bint turned
) noexcept nogil:
    """One radix-4 step. With w = exp(2πik / size), or 1 unless `turned`, and B, C, D = w² b, w c, w³ d:

    a, c = (a + B) ± (C + D) and b, d = (a − B) ± i (C − D).
    """
    cdef float c1 = roots[2 * k], s1 = roots[2 * k + 1], c2 = roots[4 * k], s2 = roots[4 * k + 1]
    cdef float c3 = roots[6 * k], s3 = roots[6 * k + 1], ar, ai, br, bi, cr, ci, dr, di
    cdef Py_ssize_t re, im
    for re in range(LANES):
        im = re + LANES
        ar, ai, br, bi, cr, ci, dr, di = a[re], a[im], b[re], b[im], c[re], c[im], d[re], d[im]
        if turned:
            br, bi = br * c2 - bi * s2, br * s2 + bi * c2
            cr, ci = cr * c1 - ci * s1, cr * s1 + ci * c1
            dr, di = dr * c3 - di * s3, dr * s3 + di * c3
        ar, ai, br, bi = ar + br, ai + bi, ar - br, ai - bi
        cr, ci, dr, di = cr + dr, ci + di, cr - dr, ci - di
        a[re], a[im], c[re], c[im] = ar + cr, ai + ci, ar - cr, ai - ci
        b[re], b[im], d[re], d[im] = br - di, bi + dr, br + di, bi - dr


cdef void transform(float* strip, const Axis* axis) noexcept nogil:
    """Σ x[n]·exp(2πi·nk / size) in place, from rows in bit-reversed order. The size is 128 or 256."""
    cdef Py_ssize_t size = axis.size, span = 2 if size == 128 else 4, group, k, lane, gap, skip
    cdef float* row
    for group in range(size // span):
        row = strip + group * span * ROW
        if span == 2:
            for lane in range(ROW):
                row[lane], row[lane + ROW] = row[lane] + row[lane + ROW], row[lane] - row[lane + ROW]
        else:
            butterfly(row, row + ROW, row + 2 * ROW, row + 3 * ROW, axis.roots, 0, False)
    while span < size:
        gap, skip = span * ROW, size // (4 * span)
        for group in range(skip):
            for k in range(span):
                row = strip + 4 * gap * group + k * ROW
                butterfly(row, row + gap, row + 2 * gap, row + 3 * gap, axis.roots, k * skip, True)
        span *= 4


cdef inline void hand_on(
    const float* strip, Py_ssize_t index, const Axis* other, Py_ssize_t first, Py_ssize_t end, float* tile
) noexcept nogil:
    """Transpose blocks first..end of strip `index` into those strips of `tile`, ready for `transform`."""
    cdef Py_ssize_t block, lane, row
    cdef float turned[LANES * ROW]
    cdef const float* source
    cdef float* target
    for block in range(first, end):
        source = strip + block * LANES * ROW
        for lane in range(ROW):
            for row in range(LANES):
                turned[lane * LANES + row] = source[row * ROW + lane]
        for lane in range(LANES):
            target = tile + (block * (other.size + 1) + other.reversed[index * LANES + lane]) * ROW
            memcpy(target, turned + lane * LANES, LANES * sizeof(float))
            memcpy(target + LANES, turned + (LANES + lane) * LANES, LANES * sizeof(float))


cdef void analyse(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t top, Py_ssize_t left,
    const Axis* down, const Axis* across, float* strip, float* spectrum,
) noexcept nogil:
    """The conjugate spectrum of the mirrored tile whose first valid pixel is (top, left)."""
    cdef Py_ssize_t columns[LANES]
    cdef Py_ssize_t index, lane, y
    cdef const float* source
    cdef float* row
    for index in range(across.size // LANES):
        for lane in range(LANES):
            columns[lane] = mirror(left - REACH + index * LANES + lane, width)
        for y in range(down.size):
            source, row = plane + mirror(top - REACH + y, height) * width, strip + down.reversed[y] * ROW
            for lane in range(LANES):
                row[lane], row[lane + LANES] = source[columns[lane]], 0
        transform(strip, down)
        hand_on(strip, index, across, 0, down.size // LANES, spectrum)
    for index in range(down.size // LANES):
        transform(spectrum + index * (across.size + 1) * ROW, across)


cdef inline void weigh(const float* row, const float* gains, float_out out) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        out[lane] = row[lane] * gains[lane]
        out[lane + LANES] = -(row[lane + LANES] * gains[lane])


cdef void synthesise(
    const float* spectrum, const float* gains, const Axis* down, const Axis* across, Py_ssize_t end,
    float* strip, float* tile,
) noexcept nogil:
    """Filter, and invert across. The strips of `tile` before `end` are then ready to invert downwards."""
    cdef Py_ssize_t index, x
    for index in range(down.size // LANES):
        for x in range(across.size):
            weigh(
                spectrum + (index * (across.size + 1) + x) * ROW, gains + (index * across.size + x) * LANES,
                strip + across.reversed[x] * ROW,
            )
        transform(strip, across)
        hand_on(strip, index, down, REACH // LANES, end, tile)


cdef inline void keep_largest(const float* values, float_out largest, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(count):
        largest[index] = max(largest[index], fabsf(values[index]))


cdef void store(
    const float* strips, Py_ssize_t strip_length, Py_ssize_t n_rows, Py_ssize_t n_columns,
    float* out, Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t y, index, whole = n_columns // LANES
    for y in range(n_rows):
        for index in range(whole):
            memcpy(out + y * width + index * LANES, strips + index * strip_length + y * ROW, LANES * sizeof(float))
        for index in range(whole * LANES, n_columns):
            out[y * width + index] = strips[whole * strip_length + y * ROW + index % LANES]


cdef inline Py_ssize_t tile_length(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    # Each strip is a row longer than it need be, or all would fall in the same cache sets.
    return 2 * (height * width + max(height, width))


def scratch_length(Py_ssize_t height, Py_ssize_t width):
    """The floats that one thread needs for tiles of this size."""
    return TILES * tile_length(height, width) + (max(height, width) + 1) * ROW


cdef void respond_to_tile(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t top, Py_ssize_t left,
    const float* gains, const Axis* down, const Axis* across, float* scratch, float* out,
) noexcept nogil:
    cdef Py_ssize_t length = (down.size + 1) * ROW, room = tile_length(down.size, across.size)
    cdef Py_ssize_t n_rows = min(down.size - 2 * REACH, height - top), first = REACH // LANES
    cdef Py_ssize_t n_columns = min(across.size - 2 * REACH, width - left), pair, scale, index
    cdef Py_ssize_t end = first + (n_columns + LANES - 1) // LANES, area = height * width
    cdef float* spectrum = <float*>cache_line(scratch)
    cdef float* tile = spectrum + room
    cdef float* largest = spectrum + 2 * room
    cdef float* strip = spectrum + TILES * room
    analyse(plane, height, width, top, left, down, across, strip, spectrum)
    out += top * width + left
    for scale in range(SCALES):
        memset(largest, 0, (end - first) * length * sizeof(float))
        for pair in range(scale * ORIENTATIONS, (scale + 1) * ORIENTATIONS):
            synthesise(spectrum, gains + pair * down.size * across.size, down, across, end, strip, tile)
            for index in range(first, end):
                transform(tile + index * length, down)
                keep_largest(
                    tile + index * length + REACH * ROW, largest + (index - first) * length, n_rows * ROW
                )
        store(largest + LANES, length, n_rows, n_columns, out + scale * area, width)
        store(largest, length, n_rows, n_columns, out + (SCALES + scale) * area, width)
    gains += SCALES * ORIENTATIONS * down.size * across.size
    out += 2 * SCALES * area
    for pair in range(ISOTROPIC):  # these keep their sign
        synthesise(spectrum, gains + pair * down.size * across.size, down, across, end, strip, tile)
        for index in range(first, end):
            transform(tile + index * length, down)
        store(tile + first * length + REACH * ROW, length, n_rows, n_columns, out + pair * area, width)


def respond(
    const float[:, ::1] plane,  # IN
    const Py_ssize_t[:, ::1] corners,  # IN: (n_tiles, 2), the first row and column that each tile fills
    const float[:, :, :, ::1] gains,  # IN: [filter, v // 8, u, v % 8], the 20 spectra
    const int32_t[::1] reversed_down, const float[::1] roots_down,  # IN: see `Axis`
    const int32_t[::1] reversed_across, const float[::1] roots_across,
    float[:, ::1] scratch,  # (n_threads, scratch_length)
    float[:, :, ::1] out,  # OUT: (8, H, W); edges and bars at each scale, then the isotropic filters
):
    cdef Axis down = Axis(reversed_down.shape[0], &reversed_down[0], &roots_down[0])
    cdef Axis across = Axis(reversed_across.shape[0], &reversed_across[0], &roots_across[0])
    cdef Py_ssize_t index
    cdef int n_threads = scratch.shape[0]
    for index in prange(corners.shape[0], nogil=True, num_threads=n_threads, schedule="dynamic"):
        respond_to_tile(
            &plane[0, 0], plane.shape[0], plane.shape[1], corners[index, 0], corners[index, 1],
            &gains[0, 0, 0, 0], &down, &across, &scratch[threadid(), 0], &out[0, 0, 0],
        )
