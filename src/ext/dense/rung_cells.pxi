# The sums of a rung on each cell of a grid: the ladder's own channels, added up cell by cell.
#
# A task takes one row of cells. It turns a strip of the rung's rows into channels, packs each cell's part of
# the strip into chunks, and sums their products. A block belongs to the cell that holds its centre, and a pair
# of pixels to the cell of the first. Contrast is measured against the whole rung, or else against the like cells
# round each cell (`measure_cell`). Reference: `statistics` with `box=`, in tests/reference/ladder.py.

from logarithm cimport quick_log2

cdef enum:
    STRIP_PIXELS = 8192  # whose channels stay in the second-level cache
    FEWEST_STRIP_ROWS = 16  # or else narrow cells would give short chunks
    PIXELS = -1  # in place of a pooling


cdef inline Py_ssize_t strip_rows(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    return min(max(STRIP_PIXELS // width, <Py_ssize_t>FEWEST_STRIP_ROWS), height)


cdef inline Py_ssize_t strip_floats(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    """A task's scratch: one chunk to pack, those of a strip, and `units`. The patches of `add_box_lags` take less."""
    return CHUNK_FLOATS * (2 + strip_rows(height, width) * width // CHUNK) + width + CHUNK


cdef inline Cell* cell_at(const Rung* rung, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return rung.grid.cells + row * rung.grid.row_stride + column * rung.grid.column_stride


cdef inline float* cell_sums(const Rung* rung, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return rung.grid.sums + (row * rung.grid.row_stride + column * rung.grid.column_stride) * SUMS


cdef inline Py_ssize_t edge_at(const Py_ssize_t* edges, Py_ssize_t k, Py_ssize_t n, int pooling) noexcept nogil:
    """Edge k of n cells: in pixels, or else the first block whose centre lies past it."""
    if pooling == PIXELS:
        return edges[k]
    cdef Py_ssize_t side = 2 << pooling
    return (edges[k] + (side if edges[k] == edges[n] else side // 2) - 1) // side


cdef inline void copy_lanes(const int16_t* source, Py_ssize_t n, int16_t* out) noexcept nogil:
    """Copy n values, and whatever follows them up to a whole group of lanes."""
    cdef Py_ssize_t x = 0
    while x < n:
        memcpy(out + x, source + x, LANES * sizeof(int16_t))
        x += LANES


cdef void energy_cells(Rung* rung, int first_rung, Py_ssize_t row, float* columns) noexcept nogil:
    """Start each cell's sums with its energies, and count its pixels."""
    cdef const Grid* grid = &rung.grid
    cdef Py_ssize_t width = rung.width - 2 * BORDER, start, column, k, x, y
    cdef float* counts = columns + ENERGIES * width
    cdef float totals[ENERGIES + 1]
    cdef Cell* cell
    memset(columns, 0, (ENERGIES + 1) * width * sizeof(float))
    for y in range(grid.row_edges[row], grid.row_edges[row + 1]):
        rung.cell_rows[y], start = row, rung.first + y * rung.width
        add_energies(rung, start, width, columns, width)
        for x in range(width):
            counts[x] += rung.keep[start + x]
    for column in range(grid.columns):
        memset(totals, 0, sizeof(totals))
        for x in range(grid.column_edges[column], grid.column_edges[column + 1]):
            for k in range(ENERGIES + 1):
                totals[k] += columns[k * width + x]
        memset(cell_sums(rung, row, column), 0, SUMS * sizeof(float))
        memcpy(cell_sums(rung, row, column), totals, ENERGIES * sizeof(float))
        cell = cell_at(rung, row, column)
        cell.n_pixels = totals[ENERGIES]
        for k in range(ENERGIES if first_rung else 0):
            cell.signature[k] = quick_log2(<float>mean_energy(totals[k], cell.n_pixels))


cdef inline float likeness(const Cell* a, const Cell* b) noexcept nogil:
    """1 for equal energies and 1/4 at a ratio of 3; then it falls faster than a louder cell's energy rises."""
    cdef float gap = 0
    cdef int k
    for k in range(ENERGIES):
        gap += (a.signature[k] - b.signature[k]) * (a.signature[k] - b.signature[k])
    gap *= <float>(1 / (ENERGIES * 2.5))  # 2.5 is log2(3)²
    return <float>1 / ((<float>1 + gap * gap) * (<float>1 + gap * gap))


cdef void measure_cell(const Rung* rung, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """A cell's mean energies are those of the cells in its context, weighted by their likeness to it."""
    cdef Cell* cell = cell_at(rung, row, column)
    cdef Py_ssize_t reach = rung.grid.context, x, y, k
    cdef float totals[ENERGIES]
    cdef float n_pixels = 0, weight
    memset(totals, 0, sizeof(totals))
    for y in range(max(row - reach, 0), min(row + reach + 1, rung.grid.rows)):
        for x in range(max(column - reach, 0), min(column + reach + 1, rung.grid.columns)):
            weight = likeness(cell, cell_at(rung, y, x)) if cell.n_pixels else 1
            n_pixels += weight * cell_at(rung, y, x).n_pixels
            for k in range(ENERGIES):
                totals[k] += weight * cell_sums(rung, y, x)[k]
    for k in range(ENERGIES):
        cell.energy[k] = <float>mean_energy(totals[k], n_pixels)


cdef inline void wrap_round(float* values, Py_ssize_t width) noexcept nogil:
    """Repeat a row for a chunk's length, as a flat walk meets it."""
    cdef Py_ssize_t x
    for x in range(CHUNK):
        values[width + x] = values[x]


cdef void scale_cells(Rung* rung, int _unused, Py_ssize_t row, float* _) noexcept nogil:
    cdef const Grid* grid = &rung.grid
    cdef float* scales = rung.scales + row * SCALES * rung.scale_pitch
    cdef Py_ssize_t column, left, right, k
    for column in range(grid.columns):
        measure_cell(rung, row, column)
        left, right = grid.column_edges[column], grid.column_edges[column + 1]
        if column == grid.columns - 1:
            right = rung.width
        fill_scales(cell_at(rung, row, column).energy, right - left, rung.scale_pitch, scales + left)
    for k in range(SCALES):
        wrap_round(scales + k * rung.scale_pitch, rung.width)


cdef void fill_units(const Rung* rung, int pooling, Py_ssize_t row, float* units) noexcept nogil:
    """The `units` of `envelope_chunk`, for a row of cells."""
    cdef const Grid* grid = &rung.grid
    cdef Py_ssize_t width = rung.blocks[pooling].width, x = 0, column, right
    cdef float unit
    for column in range(grid.columns):
        unit = sqrtf(sqrtf(rung.energy[0] / cell_at(rung, row, column).energy[0]))
        right = width if column == grid.columns - 1 else edge_at(grid.column_edges, column + 1, grid.columns, pooling)
        while x < right:
            units[x] = unit
            x += 1
    wrap_round(units, width)


cdef void add_box_pairs(
    const int16_t* strip, Py_ssize_t width, int count, Box box, int16_t* chunk, float* sums
) noexcept nogil:
    """Add the products of `count` channels over `box`, from a strip that is stored as chunks."""
    cdef Py_ssize_t filled = 0, n, y, k
    cdef size_t at, end
    cdef const int16_t* source
    for y in range(box.top, box.bottom):
        at, end = y * width + box.left, y * width + box.right
        while at < end:
            n = min(<Py_ssize_t>min(end - at, CHUNK - at % CHUNK), CHUNK - filled, <Py_ssize_t>LANES)
            source = strip + at // CHUNK * (2 * CHUNK_FLOATS) + at % CHUNK
            for k in range(count):
                memcpy(chunk + k * PITCH + filled, source + k * PITCH, LANES * sizeof(int16_t))
            at, filled = at + n, filled + n
            if filled == CHUNK:
                add_pairs(chunk, count, CHUNK, sums)
                filled = 0
    if filled:
        add_pairs(chunk, count, filled, sums)


cdef void channel_cells(Rung* rung, int pooling, Py_ssize_t row, float* scratch) noexcept nogil:
    """The products of the shape channels, for PIXELS, or else of one pooling's envelope channels."""
    cdef const Grid* grid = &rung.grid
    cdef int16_t* strip = <int16_t*>(scratch + CHUNK_FLOATS)
    cdef Py_ssize_t most_rows = strip_rows(rung.height, rung.width)
    cdef Py_ssize_t top = edge_at(grid.row_edges, row, grid.rows, pooling)
    cdef Py_ssize_t bottom = edge_at(grid.row_edges, row + 1, grid.rows, pooling)
    cdef Py_ssize_t width = rung.width, first = rung.first, gap = 2 * BORDER, first_sum = FIRST_SHAPE
    cdef Py_ssize_t start, n, x, column
    cdef float* units = NULL
    cdef int16_t* chunk
    cdef int count = SHAPES
    cdef Box box
    if pooling != PIXELS:
        width, gap, count = rung.blocks[pooling].width, 2 * FRAME_COLUMNS, ENVELOPES
        first, first_sum = FRAME_ROWS * width + FRAME_COLUMNS, FIRST_ENVELOPE + pooling * ENVELOPE_PAIRS
        if rung.local:
            units = scratch + rung.scratch_floats - (width + CHUNK)
            fill_units(rung, pooling, row, units)
    while top < bottom:
        box.top, box.bottom = 0, min(most_rows, bottom - top)
        start, n, x = first + top * width, box.bottom * width - gap, 0
        while x < n:
            chunk = strip + x // CHUNK * (2 * CHUNK_FLOATS)
            if pooling == PIXELS:
                shape_chunk(rung, start + x, min(<Py_ssize_t>CHUNK, n - x), chunk)
            else:
                envelope_chunk(
                    rung.blocks + pooling, start + x, min(<Py_ssize_t>CHUNK, n - x),
                    units + x % width if units else NULL, chunk,
                )
            x += CHUNK
        for column in range(grid.columns):
            box.left = edge_at(grid.column_edges, column, grid.columns, pooling)
            box.right = edge_at(grid.column_edges, column + 1, grid.columns, pooling)
            add_box_pairs(strip, width, count, box, <int16_t*>scratch, cell_sums(rung, row, column) + first_sum)
        top += box.bottom


cdef void add_box_lags(const Rung* rung, Box box, int16_t* scratch, float* sums) noexcept nogil:
    """Add the products of the ripple in `box` with the ripple in and round it, from two compact patches."""
    cdef Py_ssize_t rows = box.bottom - box.top, columns = box.right - box.left, y
    cdef Py_ssize_t width = columns + 2 * LAG_REACH, size = (rows + LAG_REACH) * width
    cdef const int16_t* corner = rung.ripple + rung.first + box.top * rung.width + box.left
    cdef int16_t* inside = scratch + LANES
    cdef int16_t* around = inside + rows * width + 2 * LANES
    memset(scratch, 0, LANES * sizeof(int16_t))
    memset(inside + rows * width, 0, 2 * LANES * sizeof(int16_t))
    for y in range(rows):
        copy_lanes(corner + y * rung.width, columns, inside + y * width)
        memset(inside + y * width + columns, 0, 2 * LAG_REACH * sizeof(int16_t))
    for y in range(rows + LAG_REACH):
        copy_lanes(corner + y * rung.width - LAG_REACH, width, around + y * width)
    memset(around + size, 0, 2 * LANES * sizeof(int16_t))
    add_lags(rung.corners, inside, around + LAG_REACH, width, rows * width - 2 * LAG_REACH + (TILE - 1), sums)


cdef void lag_cells(Rung* rung, int first_sum, Py_ssize_t row, float* scratch) noexcept nogil:
    cdef const Grid* grid = &rung.grid
    cdef Py_ssize_t most_rows = strip_rows(rung.height, rung.width), bottom = grid.row_edges[row + 1], column
    cdef float* sums
    cdef Box box
    for column in range(grid.columns):
        box = Box(grid.row_edges[row], bottom, grid.column_edges[column], grid.column_edges[column + 1])
        sums = cell_sums(rung, row, column)
        if not rung.masked:
            count_pairs(rung, box, sums + FIRST_PAIR)
        while box.top < bottom and sums[FIRST_SHAPE]:
            box.bottom = min(box.top + most_rows, bottom)
            add_box_lags(rung, box, <int16_t*>scratch, sums + first_sum)
            box.top = box.bottom


cdef int sum_cells(Rung* rung, bint first_rung) except -1 nogil:
    cdef double totals[ENERGIES]
    cdef Py_ssize_t n_rows = rung.grid.rows, cell
    cdef int k
    for_each(energy_cells, rung, first_rung, n_rows)
    memset(totals, 0, sizeof(totals))
    for cell in range(n_rows * rung.grid.columns):
        for k in range(ENERGIES):
            totals[k] += rung.grid.sums[cell * SUMS + k]
    for k in range(ENERGIES):
        rung.energy[k] = <float>mean_energy(totals[k], rung.n_pixels)
    if rung.grid.context < 0:
        share_scales(rung)
    else:
        rung.scale_pitch, rung.local = rung.width + CHUNK, True
        for_each(scale_cells, rung, 0, n_rows)

    for_each(channel_cells, rung, PIXELS, n_rows)
    hear_signals(rung)
    for_each(lag_cells, rung, FIRST_LAG, n_rows)
    if rung.masked:
        ripple_from_keep(rung)
        for_each(lag_cells, rung, FIRST_PAIR, n_rows)

    pool(rung)
    for k in range(POOLINGS):
        for_each(channel_cells, rung, k, n_rows)
    return 0
