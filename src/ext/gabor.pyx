"""The Gabor filters of one scale, applied on a grid of pixels without storing the responses.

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

include "gabor_row.pxi"

cdef enum:
    TILE_ROWS = 64
    MOST_TILE_COLUMNS = 128
    TILES_BETWEEN_SIGNALS = 64

cdef enum Task:
    RESPONSES
    MOMENTS
    PRODUCTS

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


cdef inline double weighted_product(
    const float* first, const float* second, const float* weights, Py_ssize_t size
) noexcept nogil:
    cdef float lanes[8]
    cdef double wide[8]
    cdef Py_ssize_t eight, lane, x
    for lane in range(8):
        lanes[lane] = 0
    for eight in range(size // 8):
        for lane in range(8):
            x = 8 * eight + lane
            lanes[lane] += weights[x] * (first[x] * second[x] + first[size + x] * second[size + x])
    for lane in range(8):
        wide[lane] = lanes[lane]
    return add_lanes(wide)


cdef void use_row(
    const Sweep* sweep, Py_ssize_t y, Py_ssize_t first, Py_ssize_t count, Py_ssize_t size,
    float* bands, float* weights, double* sums,
) noexcept nogil:
    """Store or sum the responses of `count` grid columns from `first`; each part of a band has `size`."""
    cdef Py_ssize_t n_orientations = sweep.scales[0].n_orientations
    cdef Py_ssize_t n_responses = sweep.n_scales * sweep.n_planes, a, b, k, x
    cdef float* band
    cdef float* out
    if sweep.task == RESPONSES:
        for k in range(n_orientations):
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
        for k in range(n_orientations):
            for a in range(n_responses):
                band = bands + 2 * size * (a * n_orientations + k)
                for b in range(a, n_responses):
                    sums[(a * n_responses + b) * n_orientations + k] += weighted_product(
                        band, band + 2 * size * (b - a) * n_orientations, weights, size
                    )
        return
    for k in range(n_responses * n_orientations):
        band = bands + 2 * k * size
        for x in range(size):
            band[x] = sqrtf(band[x] * band[x] + band[size + x] * band[size + x])
            band[size + x] = weights[x] * band[x]
        add_moments(band, band + size, size, sums + 2 * k)


cdef void sweep_tile(
    const Sweep* sweep, Py_ssize_t tile, float* scratch, Py_ssize_t* indices, double* sums
) noexcept nogil:
    cdef Py_ssize_t stride = sweep.stride, span = sweep.span
    cdef Py_ssize_t radius = sweep.scales[0].radius, depth = 2 * radius + 1
    cdef Py_ssize_t first_row = tile // sweep.tiles_across * TILE_ROWS
    cdef Py_ssize_t first = tile % sweep.tiles_across * sweep.tile_columns
    cdef Py_ssize_t count = min(sweep.tile_columns, sweep.n_columns - first), size = round_up(count, 8)
    cdef Py_ssize_t left = sweep.left + first * stride - radius, top = sweep.top + first_row * stride - radius
    cdef Py_ssize_t used = stride * sweep.pitch - sweep.tile_columns + size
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
                    lines, span, used, size, parts, bands + (scale * sweep.n_planes + plane) * band_floats,
                )
        use_row(sweep, first_row + y, first, count, size, bands, parts, sums)


cdef inline Py_ssize_t most_lines(const Sweep* sweep) noexcept nogil:
    return max(sweep.scales[0].n_lines, sweep.scales[sweep.n_scales - 1].n_lines)


cdef int run(Sweep* sweep, double* totals, int n_threads) except -1:
    """Cut the grid into tiles, sweep them, and add their sums in order."""
    cdef Py_ssize_t depth = 2 * sweep.scales[0].radius + 1
    sweep.tiles_across = round_up(sweep.n_columns, MOST_TILE_COLUMNS) // MOST_TILE_COLUMNS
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


def products(const float[:, :, ::1] planes, list filters, grid, double[:, :, ::1] out, int n_threads):
    """Add the real weighted inner product of responses a <= b at orientation k to `out[a, b, k]`.

    Responses are numbered by scale and then plane. `filters` has one or two scales, the coarser first.
    """
    cdef Sweep sweep = every_pixel(PRODUCTS, planes, filters[0])
    place(&sweep, grid)
    if len(filters) > 1:
        sweep.scales[1], sweep.n_scales = (<Filters?>filters[1]).terms, 2
    sweep.n_sums = out.shape[0] * out.shape[1] * out.shape[2]
    run(&sweep, &out[0, 0, 0], n_threads)
