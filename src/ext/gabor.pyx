"""The Gabor filters of one scale, applied on a grid of pixels without storing the responses.

Each filter is a short sum of separable terms. For one row of the grid, a pass down the columns gives a few
real lines, each even or odd in y; a pass along each line then gives its even and odd parts in x. The four
parity classes add up to orientation k, and with two signs changed to its mirror image K - k.

The grid is cut into fixed tiles. A tile's input rows wait in a ring, mirrored at the borders and sorted by
column modulo the stride, so that both passes read neighbouring memory at any stride.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.math cimport sqrtf
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from band_sums cimport add_lanes, add_moments
from common cimport float_out, mirror

cdef enum:
    TILE_ROWS = 64
    MOST_TILE_COLUMNS = 256
    TILES_BETWEEN_SIGNALS = 64

cdef enum Task:
    RESPONSES
    MOMENTS
    PRODUCTS

cdef struct Terms:
    Py_ssize_t radius, n_even, n_lines, n_orientations
    const float* down  # [line][distance]; the even lines come first
    const float* along  # [line][distance][even, odd]
    const int* ends  # [even, odd][orientation + 1]: where each orientation's lines end

cdef struct Sweep:
    Task task
    const float* planes
    Py_ssize_t n_planes, height, width
    Terms scales[2]  # the first has the larger radius
    Py_ssize_t n_scales
    Py_ssize_t stride, top, left, n_rows, n_columns
    Py_ssize_t tile_columns, tiles_across, n_tiles
    Py_ssize_t pitch, span  # floats in one phase of a sorted row, and in all of it
    const float* row_weights
    const float* column_weights
    const float* coverage
    const int* pairs
    Py_ssize_t n_sums
    float* responses


cdef class Filters:
    """The separable terms of one scale. Taps run from the centre outwards, with the centre tap halved."""

    cdef Terms terms
    cdef object arrays

    def __cinit__(self, const float[:, ::1] down, const float[:, :, ::1] along, const int[:, ::1] ends, int count):
        self.arrays = down, along, ends
        self.terms = Terms(
            down.shape[1] - 1, ends[1, 0], down.shape[0], count, &down[0, 0], &along[0, 0, 0], &ends[0, 0]
        )


cdef inline Py_ssize_t round_up(Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    return (size + step - 1) // step * step


cdef inline void down_block(
    const float* ring, const Py_ssize_t* rows, const float* taps, Py_ssize_t radius, float sign,
    float_out lines, Py_ssize_t span,
) noexcept nogil:
    """Sixteen columns of four lines."""
    cdef float sums[4][16]
    cdef float folded[16]
    cdef const float* before
    cdef const float* after
    cdef Py_ssize_t k = 0, line, x
    for line in range(4):
        for x in range(16):
            sums[line][x] = 0
    while True:
        before, after = ring + rows[-k], ring + rows[k]
        for x in range(16):
            folded[x] = before[x] + sign * after[x]
        for line in range(4):
            for x in range(16):
                sums[line][x] += taps[line * (radius + 1) + k] * folded[x]
        k += 1
        if k > radius:
            break
    for line in range(4):
        for x in range(16):
            lines[line * span + x] = sums[line][x]


cdef void filter_down(
    const Terms* terms, const float* ring, const Py_ssize_t* rows, float* lines, Py_ssize_t span
) noexcept nogil:
    cdef Py_ssize_t radius = terms.radius, x, line
    for x in range(0, span, 16):
        for line in range(0, terms.n_lines, 4):
            down_block(
                ring + x, rows, terms.down + line * (radius + 1), radius, 1 if line < terms.n_even else -1,
                lines + line * span + x, span,
            )


cdef inline void along_block(
    const Terms* terms, const int* ends, const float* lines, Py_ssize_t span, const Py_ssize_t* columns,
    Py_ssize_t size, float_out even_out, float_out odd_out,
) noexcept nogil:
    """The parts even and odd in x, summed over lines `ends[0]` to `ends[1]`, at up to 16 grid columns."""
    cdef float even[16]
    cdef float odd[16]
    cdef const float* before
    cdef const float* after
    cdef const float* taps = terms.along + 2 * ends[0] * (terms.radius + 1)
    cdef const float* line = lines + ends[0] * span
    cdef Py_ssize_t k, x
    for x in range(size):
        even[x] = odd[x] = 0
    while True:
        k = 0
        while True:
            before, after = line + columns[-k], line + columns[k]
            for x in range(size):
                even[x] += taps[0] * (before[x] + after[x])
                odd[x] += taps[1] * (before[x] - after[x])
            taps += 2
            k += 1
            if k > terms.radius:
                break
        line += span
        if line == lines + ends[1] * span:
            break
    for x in range(size):
        even_out[x] = even[x]
    for x in range(size):
        odd_out[x] = odd[x]


cdef void filter_along(
    const Terms* terms, const int* ends, const float* lines, Py_ssize_t span, const Py_ssize_t* columns,
    Py_ssize_t size, float* even, float* odd,
) noexcept nogil:
    cdef Py_ssize_t x = 0
    if ends[0] == ends[1]:
        for x in range(size):
            even[x] = odd[x] = 0
        return
    while x + 16 <= size:
        along_block(terms, ends, lines + x, span, columns, 16, even + x, odd + x)
        x += 16
    if x < size:
        along_block(terms, ends, lines + x, span, columns, 8, even + x, odd + x)


cdef void respond(
    const Terms* terms, const float* ring, const Py_ssize_t* rows, const Py_ssize_t* columns,
    float* lines, Py_ssize_t span, Py_ssize_t size, float* parts, float* out,
) noexcept nogil:
    """One grid row of every orientation, as `out[orientation][real, imaginary][size]`."""
    cdef Py_ssize_t count = terms.n_orientations, k, x
    cdef const int* odd_ends = terms.ends + count // 2 + 2
    cdef float* own
    cdef float* mirrored
    filter_down(terms, ring, rows, lines, span)
    for k in range(count // 2 + 1):
        own, mirrored = out + 2 * k * size, out + 2 * (count - k) * size
        filter_along(terms, terms.ends + k, lines, span, columns, size, own, own + size)
        filter_along(terms, odd_ends + k, lines, span, columns, size, parts + size, parts)
        if 0 < 2 * k < count:
            for x in range(size):
                mirrored[x] = own[x] - parts[x]
                mirrored[size + x] = parts[size + x] - own[size + x]
        for x in range(2 * size):
            own[x] += parts[x]


cdef inline void sort_row(
    const Sweep* sweep, const float* row, Py_ssize_t first, const Py_ssize_t* sources, float_out out
) noexcept nogil:
    cdef Py_ssize_t x, start = 0, end = 0
    if sweep.stride == 1:
        start = min(max(-first, 0), sweep.span)
        end = max(min(sweep.width - first, sweep.span), start)
        memcpy(out + start, row + first + start, (end - start) * sizeof(float))
    for x in range(start):
        out[x] = row[sources[x]]
    for x in range(end, sweep.span):
        out[x] = row[sources[x]]


cdef inline double weighted_product(
    const float* first, const float* second, const float* weights, Py_ssize_t size
) noexcept nogil:
    cdef float lanes[8]
    cdef double wide[8]
    cdef Py_ssize_t block, lane, x
    for lane in range(8):
        lanes[lane] = 0
    for block in range(size // 8):
        for lane in range(8):
            x = 8 * block + lane
            lanes[lane] += weights[x] * (first[x] * second[x] + first[size + x] * second[size + x])
    for lane in range(8):
        wide[lane] = lanes[lane]
    return add_lanes(wide)


cdef void use_row(
    const Sweep* sweep, Py_ssize_t y, Py_ssize_t first, Py_ssize_t count, Py_ssize_t size,
    float* bands, float* weights, double* sums,
) noexcept nogil:
    """Store or sum the responses of `count` grid columns from `first`; each part of a band has `size`."""
    cdef Py_ssize_t k, x
    cdef float* band
    cdef float* out
    if sweep.task == RESPONSES:
        for k in range(sweep.scales[0].n_orientations):
            band = bands + 2 * k * size
            out = sweep.responses + 2 * ((k * sweep.n_rows + y) * sweep.n_columns + first)
            for x in range(count):
                out[2 * x], out[2 * x + 1] = band[x], band[size + x]
        return
    for x in range(count):
        weights[x] = sweep.row_weights[y] * sweep.column_weights[first + x]
    for x in range(count, size):
        weights[x] = 0
    if sweep.coverage:
        for x in range(count):
            weights[x] *= sweep.coverage[y * sweep.n_columns + first + x]
    if sweep.task == PRODUCTS:
        for k in range(sweep.n_sums):
            sums[k] += weighted_product(
                bands + 2 * size * sweep.pairs[2 * k], bands + 2 * size * sweep.pairs[2 * k + 1], weights, size
            )
        return
    for k in range(sweep.n_sums // 2):
        band = bands + 2 * k * size
        for x in range(size):
            band[x] = sqrtf(band[x] * band[x] + band[size + x] * band[size + x])
        add_moments(band, weights, size, sums + 2 * k)


cdef void sweep_tile(
    const Sweep* sweep, Py_ssize_t tile, float* scratch, Py_ssize_t* indices, double* sums
) noexcept nogil:
    cdef Py_ssize_t stride = sweep.stride, span = sweep.span
    cdef Py_ssize_t radius = sweep.scales[0].radius, depth = 2 * radius + 1
    cdef Py_ssize_t first_row = tile // sweep.tiles_across * TILE_ROWS
    cdef Py_ssize_t first = tile % sweep.tiles_across * sweep.tile_columns
    cdef Py_ssize_t count = min(sweep.tile_columns, sweep.n_columns - first), size = round_up(count, 8)
    cdef Py_ssize_t left = sweep.left + first * stride - radius, top = sweep.top + first_row * stride - radius
    cdef Py_ssize_t band_floats = 2 * size * sweep.scales[0].n_orientations
    cdef Py_ssize_t* rows = indices
    cdef Py_ssize_t* columns = rows + depth
    cdef Py_ssize_t* sources = columns + depth
    cdef float* lines = scratch + sweep.n_planes * depth * span
    cdef float* parts = lines + most_lines(sweep) * span
    cdef float* bands = parts + 2 * sweep.tile_columns
    cdef Py_ssize_t k, y, plane, scale, slot, loaded = 0
    for k in range(depth):
        columns[k] = k % stride * sweep.pitch + k // stride
    for k in range(span):
        sources[k] = mirror(left + k % sweep.pitch * stride + k // sweep.pitch, sweep.width)
    for y in range(min(<Py_ssize_t>TILE_ROWS, sweep.n_rows - first_row)):
        while loaded < y * stride + depth:
            for plane in range(sweep.n_planes):
                sort_row(
                    sweep, sweep.planes + (plane * sweep.height + mirror(top + loaded, sweep.height)) * sweep.width,
                    left, sources, scratch + (plane * depth + loaded % depth) * span,
                )
            loaded += 1
        slot = loaded % depth
        for k in range(depth):
            rows[k] = (slot + k if slot + k < depth else slot + k - depth) * span
        for scale in range(sweep.n_scales):
            for plane in range(sweep.n_planes):
                respond(
                    &sweep.scales[scale], scratch + plane * depth * span, rows + radius, columns + radius,
                    lines, span, size, parts, bands + (scale * sweep.n_planes + plane) * band_floats,
                )
        use_row(sweep, first_row + y, first, count, size, bands, parts, sums)


cdef inline Py_ssize_t most_lines(const Sweep* sweep) noexcept nogil:
    return max(sweep.scales[0].n_lines, sweep.scales[sweep.n_scales - 1].n_lines)


cdef int run(Sweep* sweep, double* totals, int n_threads) except -1:
    """Cut the grid into tiles, sweep them, and add their sums in order."""
    cdef Py_ssize_t depth = 2 * sweep.scales[0].radius + 1
    sweep.tiles_across = round_up(sweep.n_columns, MOST_TILE_COLUMNS) // MOST_TILE_COLUMNS
    if sweep.stride > 2:
        sweep.tiles_across = round_up(sweep.n_columns, MOST_TILE_COLUMNS // 2) // (MOST_TILE_COLUMNS // 2)
    sweep.tile_columns = round_up(round_up(sweep.n_columns, sweep.tiles_across) // sweep.tiles_across, 8)
    sweep.tiles_across = round_up(sweep.n_columns, sweep.tile_columns) // sweep.tile_columns
    sweep.n_tiles = sweep.tiles_across * (round_up(sweep.n_rows, TILE_ROWS) // TILE_ROWS)
    sweep.pitch = sweep.tile_columns + (depth - 1) // sweep.stride
    sweep.span = round_up(sweep.pitch * sweep.stride, 16)
    if sweep.span % 128 == 0:
        sweep.span += 16  # rows a power of two apart would evict each other from the cache
    n_threads = min(n_threads, sweep.n_tiles)

    cdef Py_ssize_t n_bands = sweep.n_scales * sweep.n_planes * sweep.scales[0].n_orientations
    cdef Py_ssize_t n_floats = round_up(
        (sweep.n_planes * depth + most_lines(sweep)) * sweep.span + 2 * (n_bands + 1) * sweep.tile_columns, 16
    )
    cdef Py_ssize_t n_indices = 2 * depth + sweep.span, batch = TILES_BETWEEN_SIGNALS * n_threads
    cdef Py_ssize_t sums_apart = round_up(sweep.n_sums + 8, 8), start = 0, end, tile, k
    cdef float* memory = <float*>calloc(n_threads * n_floats + 16, sizeof(float))
    cdef float* scratch = memory + (-<size_t>memory) % 64 // sizeof(float)
    cdef Py_ssize_t* indices = <Py_ssize_t*>calloc(n_threads * n_indices, sizeof(Py_ssize_t))
    cdef double* sums = <double*>calloc(min(batch, sweep.n_tiles) * sums_apart, sizeof(double))
    try:
        if not (memory and indices and sums):
            raise MemoryError
        while start < sweep.n_tiles:
            end = min(start + batch, sweep.n_tiles)
            for tile in prange(start, end, nogil=True, num_threads=n_threads, schedule="dynamic"):
                sweep_tile(
                    sweep, tile, scratch + threadid() * n_floats, indices + threadid() * n_indices,
                    sums + (tile - start) * sums_apart,
                )
            for tile in range(end - start):
                for k in range(sweep.n_sums):
                    totals[k] += sums[tile * sums_apart + k]
                    sums[tile * sums_apart + k] = 0
            start = end
            PyErr_CheckSignals()
    finally:
        free(memory)
        free(indices)
        free(sums)
    return 0


cdef Sweep every_pixel(Task task, const float[:, :, ::1] planes, Filters filters):
    cdef Sweep sweep
    sweep.task, sweep.planes, sweep.n_sums = task, &planes[0, 0, 0], 0
    sweep.n_planes, sweep.height, sweep.width = planes.shape[0], planes.shape[1], planes.shape[2]
    sweep.scales[0], sweep.n_scales = filters.terms, 1
    sweep.stride, sweep.top, sweep.left, sweep.n_rows, sweep.n_columns = 1, 0, 0, sweep.height, sweep.width
    return sweep


cdef int place(Sweep* sweep, grid) except -1:
    """Point at the arrays of `grid`, which the caller keeps alive."""
    cdef const float[::1] row_weights = grid.row_weights, column_weights = grid.column_weights
    cdef const float[:, ::1] coverage = grid.coverage
    sweep.stride, sweep.top, sweep.left = grid.stride, grid.top, grid.left
    sweep.n_rows, sweep.n_columns = row_weights.shape[0], column_weights.shape[0]
    sweep.row_weights, sweep.column_weights = &row_weights[0], &column_weights[0]
    sweep.coverage = NULL
    if coverage is not None:
        sweep.coverage = &coverage[0, 0]
    return 0


def responses(const float[:, :, ::1] plane, Filters filters not None, float[:, :, ::1] out, int n_threads):
    """Write the complex responses of a `(1, H, W)` plane to `out`, which is `(K, H, 2 W)`."""
    cdef Sweep sweep = every_pixel(RESPONSES, plane, filters)
    sweep.responses = &out[0, 0, 0]
    run(&sweep, NULL, n_threads)


def moments(const float[:, :, ::1] planes, Filters filters not None, grid, double[:, :, ::1] out, int n_threads):
    """Add the weighted sums of the magnitude and of its square to `out`, which is `(C, K, 2)`."""
    cdef Sweep sweep = every_pixel(MOMENTS, planes, filters)
    place(&sweep, grid)
    sweep.n_sums = 2 * out.shape[0] * out.shape[1]
    run(&sweep, &out[0, 0, 0], n_threads)


def products(
    const float[:, :, ::1] planes, Filters filters not None, Filters finer, grid,
    const int[:, ::1] pairs, double[::1] out, int n_threads,
):
    """Add the real weighted inner product of each pair of bands to `out`.

    Bands are numbered by scale (`filters`, then `finer` if given), plane and orientation.
    """
    cdef Sweep sweep = every_pixel(PRODUCTS, planes, filters)
    place(&sweep, grid)
    if finer is not None:
        sweep.scales[1], sweep.n_scales = finer.terms, 2
    sweep.pairs, sweep.n_sums = &pairs[0, 0], pairs.shape[0]
    run(&sweep, &out[0], n_threads)
