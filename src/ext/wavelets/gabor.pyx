"""The Gabor filters of one scale, applied on a grid of pixels without storing the responses.

The grid is cut into fixed tiles, and those into strips. A tile's input rows are copied, mirrored at the borders
and sorted by column modulo the stride, so that the first pass reads neighbouring memory at any stride.
gabor_strip.pxi filters a strip. Reference: `responses` and `statistics` in tests/reference/gabor.py.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.math cimport sqrtf
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

from arena cimport take
from band_sums cimport add_lanes, add_moments
from common cimport cache_line, float_out, mirror

include "gabor_strip.pxi"

cdef enum:
    MOST_TILE_ROWS = 128
    MOST_TILE_COLUMNS = 32
    TILE_ROW_STEP = 4  # rows that fill the largest block of `filter_down`
    TILES_BETWEEN_SIGNALS = 128
    MOST_SCALES = 2
    LINE = 16  # floats in a cache line

cdef enum Task:
    RESPONSES
    MOMENTS
    PRODUCTS

cdef struct Sweep:
    Task task
    const float* planes
    Py_ssize_t n_planes, height, width
    Terms scales[MOST_SCALES]  # the first has the larger radius
    Py_ssize_t n_scales
    Py_ssize_t stride, top, left, n_rows, n_columns
    Py_ssize_t tile_rows, tile_columns, tiles_across, n_tiles
    Py_ssize_t depth, most_sorted  # the rows that a tile's filters reach, and how many of them can differ
    Py_ssize_t line_pitch, length  # rows in one phase of a line, and floats in all of it
    Py_ssize_t pitch, span  # floats in one phase of a sorted row, and in all of it
    const float* row_weights
    const float* column_weights
    const float* coverage
    Py_ssize_t n_sums
    float* responses

cdef struct Workspace:  # one thread's arrays for one tile
    float* pixels  # [plane][most_sorted][span]: the input rows, sorted by column
    float* lines  # [line][length]: one strip after the pass along the rows
    float* parts  # [real, imaginary][size]
    float* bands  # [scale][plane][orientation][real, imaginary][size], for size = STRIP * the tile's rows
    Py_ssize_t* rows  # [depth]: where each input row lies in a line
    Py_ssize_t* columns  # [2 radius + 1]: where each tap of the first grid column lies in a sorted row
    Py_ssize_t* sources  # [span]: the image column at each place of a sorted row
    Route routes[MOST_SCALES]


cdef class Filters:
    """The separable terms of one scale. Taps run from the centre outwards."""

    cdef Terms terms
    cdef object arrays

    def __cinit__(self, const float[:, ::1] along, const float[:, :, ::1] down, const int[:, ::1] ends, int count):
        """See `Terms`; `count` is the number of orientations."""
        self.arrays = along, down, ends
        self.terms = Terms(
            along.shape[1] - 1, ends[1, 0], along.shape[0], count, &along[0, 0], &down[0, 0, 0], &ends[0, 0]
        )


cdef inline Py_ssize_t round_up(Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    return (size + step - 1) // step * step


cdef inline void sort_row(
    const Sweep* sweep, const float* row, Py_ssize_t first, const Py_ssize_t* sources, float_out out
) noexcept nogil:
    """`out[phase][i]` is column `first + phase + stride · i`; `sources` holds those columns, mirrored."""
    cdef Py_ssize_t stride = sweep.stride, phase, start, end, i
    cdef const float* inside
    for phase in range(stride):
        start = min(round_up(max(-first - phase, 0), stride) // stride, sweep.pitch)
        end = max(min((sweep.width - first - phase + stride - 1) // stride, sweep.pitch), start)
        inside = row + first + phase
        if stride == 1:
            memcpy(out + start, inside + start, (end - start) * sizeof(float))
        elif stride == 2:
            for i in range(start, end):
                out[i] = inside[2 * i]
        else:
            for i in range(start, end):
                out[i] = inside[stride * i]
        for i in range(start):
            out[i] = row[sources[i]]
        for i in range(end, sweep.pitch):
            out[i] = row[sources[i]]
        out, sources = out + sweep.pitch, sources + sweep.pitch


cdef inline double inner_product(const float* first, const float* second, Py_ssize_t size) noexcept nogil:
    """`size` is a multiple of 16."""
    cdef float lanes[16]
    cdef double wide[8]
    cdef Py_ssize_t sixteen, lane
    for lane in range(16):
        lanes[lane] = 0
    for sixteen in range(size // 16):
        for lane in range(16):
            lanes[lane] += first[16 * sixteen + lane] * second[16 * sixteen + lane]
    for lane in range(8):
        wide[lane] = lanes[lane] + lanes[8 + lane]
    return add_lanes(wide)


cdef void use_strip(
    const Sweep* sweep, Py_ssize_t top, Py_ssize_t left, Py_ssize_t size, float* bands, float* weighted,
    double* sums,
) noexcept nogil:
    """Store or sum the responses of the strip at (`top`, `left`) on the grid; each part of a band has `size`."""
    cdef Py_ssize_t n_orientations = sweep.scales[0].n_orientations, count = min(STRIP, sweep.n_columns - left)
    cdef Py_ssize_t n_responses = sweep.n_scales * sweep.n_planes, a, b, k, y, x
    cdef float column_weights[STRIP]
    cdef float weights[STRIP * MOST_TILE_ROWS]
    cdef float* band
    cdef float* out
    if sweep.task == RESPONSES:
        for k in range(n_orientations):
            for y in range(size // STRIP):
                band = bands + 2 * k * size + STRIP * y
                out = sweep.responses + 2 * ((k * sweep.n_rows + top + y) * sweep.n_columns + left)
                for x in range(count):
                    out[2 * x], out[2 * x + 1] = band[x], band[size + x]
        return
    for x in range(STRIP):
        column_weights[x] = sweep.column_weights[left + x] if x < count else 0
    for y in range(size // STRIP):
        for x in range(STRIP):
            weights[STRIP * y + x] = sweep.row_weights[top + y] * column_weights[x]
        for x in range(count if sweep.coverage else 0):
            weights[STRIP * y + x] *= sweep.coverage[(top + y) * sweep.n_columns + left + x]
    if sweep.task == PRODUCTS:
        for k in range(n_orientations):
            for a in range(n_responses):
                band = bands + 2 * size * (a * n_orientations + k)
                for x in range(size):
                    weighted[x], weighted[size + x] = weights[x] * band[x], weights[x] * band[size + x]
                for b in range(a, n_responses):
                    sums[(a * n_responses + b) * n_orientations + k] += inner_product(
                        weighted, band + 2 * size * (b - a) * n_orientations, 2 * size
                    )
        return
    for k in range(n_responses * n_orientations):
        band = bands + 2 * k * size
        for x in range(size):
            band[x] = sqrtf(band[x] * band[x] + band[size + x] * band[size + x])
            band[size + x] = weights[x] * band[x]
        add_moments(band, band + size, size, sums + 2 * k)


cdef inline Py_ssize_t sorted_place(Py_ssize_t index, Py_ssize_t stride, Py_ssize_t pitch) noexcept nogil:
    return index % stride * pitch + index // stride


cdef void plan_route(
    const Sweep* sweep, Py_ssize_t top, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t lowest,
    const Py_ssize_t* rows, Route* route,
) noexcept nogil:
    """How a line gets rows `top + start` to `top + stop`, when the sorted input begins at row `lowest`."""
    cdef Py_ssize_t k, source
    route.n_filtered = route.n_copied = 0
    for k in range(start, stop):
        source = mirror(top + k, sweep.height)
        if source != top + k and start <= source - top < stop:
            route.copied[route.n_copied] = Move(rows[source - top], rows[k])
            route.n_copied += 1
        else:
            route.filtered[route.n_filtered] = Move((source - lowest) * sweep.span, rows[k])
            route.n_filtered += 1
    route.filtered[route.n_filtered] = route.filtered[0]  # rows are filtered in pairs
    route.n_filtered += route.n_filtered % 2


cdef size_t lay_out(const Sweep* sweep, size_t cursor, Workspace* work) noexcept nogil:
    """Place the arrays from the address `cursor` on, and return their end."""
    cdef Py_ssize_t n_lines = max(sweep.scales[0].n_lines, sweep.scales[sweep.n_scales - 1].n_lines), scale
    cdef Py_ssize_t n_bands = sweep.n_scales * sweep.n_planes * sweep.scales[0].n_orientations
    cdef size_t band_bytes = 2 * STRIP * sweep.tile_rows * sizeof(float)
    work.pixels = <float*>take(&cursor, sweep.n_planes * sweep.most_sorted * sweep.span * sizeof(float))
    work.lines = <float*>take(&cursor, n_lines * sweep.length * sizeof(float))
    work.parts = <float*>take(&cursor, band_bytes)
    work.bands = <float*>take(&cursor, n_bands * band_bytes)
    work.rows = <Py_ssize_t*>take(&cursor, sweep.depth * sizeof(Py_ssize_t))
    work.columns = <Py_ssize_t*>take(&cursor, (2 * sweep.scales[0].radius + 1) * sizeof(Py_ssize_t))
    work.sources = <Py_ssize_t*>take(&cursor, sweep.span * sizeof(Py_ssize_t))
    for scale in range(sweep.n_scales):
        work.routes[scale].filtered = <Move*>take(&cursor, (sweep.depth + 1) * sizeof(Move))
        work.routes[scale].copied = <Move*>take(&cursor, sweep.depth * sizeof(Move))
    return cursor


cdef void sweep_tile(const Sweep* sweep, Py_ssize_t tile, size_t scratch, double* sums) noexcept nogil:
    cdef Py_ssize_t stride = sweep.stride, span = sweep.span, radius = sweep.scales[0].radius
    cdef Py_ssize_t first_row = tile // sweep.tiles_across * sweep.tile_rows
    cdef Py_ssize_t first_column = tile % sweep.tiles_across * sweep.tile_columns
    cdef Py_ssize_t n_rows = min(sweep.tile_rows, sweep.n_rows - first_row), size = STRIP * n_rows
    cdef Py_ssize_t top = sweep.top + first_row * stride - radius, depth = (n_rows - 1) * stride + 2 * radius + 1
    cdef Py_ssize_t left = sweep.left + first_column * stride - radius
    cdef Py_ssize_t band_floats = 2 * size * sweep.scales[0].n_orientations
    cdef Py_ssize_t lowest = sweep.height, highest = 0, k, x, plane, scale, spare, strip, source
    cdef Workspace work
    lay_out(sweep, scratch, &work)
    for k in range(depth):
        work.rows[k] = STRIP * sorted_place(k, stride, sweep.line_pitch)
        source = mirror(top + k, sweep.height)
        lowest, highest = min(lowest, source), max(highest, source)
    for k in range(2 * radius + 1):
        work.columns[k] = sorted_place(k, stride, sweep.pitch)
    for k in range(span):
        work.sources[k] = mirror(left + k % sweep.pitch * stride + k // sweep.pitch, sweep.width)
    for plane in range(sweep.n_planes):
        for k in range(lowest, highest + 1):
            sort_row(
                sweep, sweep.planes + (plane * sweep.height + k) * sweep.width, left, work.sources,
                work.pixels + (plane * sweep.most_sorted + k - lowest) * span,
            )
    for scale in range(sweep.n_scales):
        spare = radius - sweep.scales[scale].radius
        plan_route(sweep, top, spare, depth - spare, lowest, work.rows, &work.routes[scale])

    for strip in range(round_up(min(sweep.tile_columns, sweep.n_columns - first_column), STRIP) // STRIP):
        x = STRIP * strip
        for scale in range(sweep.n_scales):
            for plane in range(sweep.n_planes):
                filter_along(
                    &sweep.scales[scale], &work.routes[scale], work.pixels + plane * sweep.most_sorted * span + x,
                    work.columns + radius, work.lines, sweep.length,
                )
                respond(
                    &sweep.scales[scale], work.lines, sweep.length, work.rows + radius, size, work.parts,
                    work.bands + (scale * sweep.n_planes + plane) * band_floats,
                )
        use_strip(sweep, first_row, first_column + x, size, work.bands, work.parts, sums)


cdef inline Py_ssize_t even_share(Py_ssize_t size, Py_ssize_t most, Py_ssize_t step) noexcept nogil:
    """The multiple of `step` that cuts `size` into the fewest and most equal pieces of up to `most`."""
    cdef Py_ssize_t count = round_up(size, most) // most
    return round_up(round_up(size, count) // count, step)


cdef void cut_tiles(Sweep* sweep) noexcept:
    cdef Py_ssize_t reach = 2 * sweep.scales[0].radius
    sweep.tile_rows = even_share(sweep.n_rows, MOST_TILE_ROWS, TILE_ROW_STEP)
    sweep.tile_columns = even_share(sweep.n_columns, MOST_TILE_COLUMNS, STRIP)
    sweep.tiles_across = round_up(sweep.n_columns, sweep.tile_columns) // sweep.tile_columns
    sweep.n_tiles = sweep.tiles_across * (round_up(sweep.n_rows, sweep.tile_rows) // sweep.tile_rows)
    sweep.depth = (sweep.tile_rows - 1) * sweep.stride + reach + 1
    sweep.most_sorted = min(sweep.depth, sweep.height)
    sweep.pitch = sweep.tile_columns + reach // sweep.stride
    sweep.line_pitch = (sweep.tile_rows + reach // sweep.stride) | 1
    # Rows or lines a power of two apart would evict each other from the cache.
    sweep.span = round_up(sweep.pitch * sweep.stride, LINE) | LINE
    sweep.length = round_up(STRIP * sweep.line_pitch * sweep.stride, LINE) | LINE


cdef int run(Sweep* sweep, double* totals, int n_threads) except -1:
    """Cut the grid into tiles, sweep them, and add their sums in order."""
    cut_tiles(sweep)
    n_threads = min(n_threads, sweep.n_tiles)

    cdef Workspace work
    cdef size_t n_bytes = lay_out(sweep, 0, &work)
    cdef Py_ssize_t batch = TILES_BETWEEN_SIGNALS * n_threads, start = 0, end, tile, k
    cdef Py_ssize_t sums_apart = round_up(sweep.n_sums + LINE // 2, LINE // 2)  # so that tiles share no cache line
    cdef void* memory = malloc(n_threads * n_bytes + LINE * sizeof(float))
    cdef size_t scratch = <size_t>cache_line(memory)
    cdef double* sums = <double*>calloc(min(batch, sweep.n_tiles) * sums_apart, sizeof(double))
    try:
        if not (memory and sums):
            raise MemoryError
        while start < sweep.n_tiles:
            end = min(start + batch, sweep.n_tiles)
            for tile in prange(start, end, nogil=True, num_threads=n_threads, schedule="dynamic"):
                sweep_tile(sweep, tile, scratch + threadid() * n_bytes, sums + (tile - start) * sums_apart)
            for tile in range(end - start):
                for k in range(sweep.n_sums):
                    totals[k] += sums[tile * sums_apart + k]
                    sums[tile * sums_apart + k] = 0
            start = end
            PyErr_CheckSignals()
    finally:
        free(memory)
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


def responses(
    const float[:, :, ::1] plane,  # IN: (1, H, W)
    Filters filters not None,
    float[:, :, ::1] out,  # OUT: (K, H, 2 W), with real and imaginary parts in turn
    int n_threads,
):
    """Write the complex response to each of the K orientations."""
    cdef Sweep sweep = every_pixel(RESPONSES, plane, filters)
    sweep.responses = &out[0, 0, 0]
    run(&sweep, NULL, n_threads)


def moments(
    const float[:, :, ::1] planes,  # IN: (C, H, W)
    Filters filters not None,
    grid,  # IN: a `gabor_means.Grid`
    double[:, :, ::1] out,  # INOUT: (C, K, 2)
    int n_threads,
):
    """Add the weighted sums of the magnitude and of its square."""
    cdef Sweep sweep = every_pixel(MOMENTS, planes, filters)
    place(&sweep, grid)
    sweep.n_sums = 2 * out.shape[0] * out.shape[1]
    run(&sweep, &out[0, 0, 0], n_threads)


def products(
    const float[:, :, ::1] planes,  # IN: (C, H, W)
    list filters,  # one or two scales, the coarser first
    grid,  # IN: a `gabor_means.Grid`
    double[:, :, ::1] out,  # INOUT: (n, n, K), for n responses numbered by scale and then plane
    int n_threads,
):
    """Add the weighted sum of Re(a conj b), for responses a <= b at orientation k, to `out[a, b, k]`."""
    cdef Sweep sweep = every_pixel(PRODUCTS, planes, filters[0])
    place(&sweep, grid)
    if len(filters) > 1:
        sweep.scales[1], sweep.n_scales = (<Filters?>filters[1]).terms, 2
    sweep.n_sums = out.shape[0] * out.shape[1] * out.shape[2]
    run(&sweep, &out[0, 0, 0], n_threads)
